"""Opens pages in the system's Chromium."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@contextlib.contextmanager
def visit(browser, url, **options):
    """Yields the page. Fails if it logs an error, or asks for anything that is not under its own address."""
    problems = []
    page = browser.new_page(**({"viewport": {"width": 1280, "height": 900}} | options))
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
    try:
        page.goto(url)
        yield page
        assert problems == []
    finally:
        page.close()
