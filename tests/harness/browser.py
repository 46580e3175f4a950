"""Opens pages in the system's Chromium."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from harness.daemon import Daemon
from harness.host import TTMEM

TOKEN = "a-token-for-the-dashboard-tests"

expect.set_options(timeout=60_000)


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@contextlib.contextmanager
def visit(browser, url, page_url=None, may_lose_server=False, **options):
    """Yields the page. Fails if it logs an error, or asks for anything that is not under `url`."""
    problems = []
    page = browser.new_page(**({"viewport": {"width": 1280, "height": 900}} | options))
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: problems.append(str(error)))
    if not may_lose_server:
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
    try:
        page.goto(page_url or url)
        yield page
        assert problems == []
    finally:
        page.close()


def serve(host, *target):
    """Starts `ttmem web`, and returns its address and the link that it prints."""
    link = host.start(TTMEM, "web", *target, "--listen", "127.0.0.1:0").stdout.readline().strip()
    return link.partition("#")[0], link


def start_daemon(host):
    return Daemon(host, "--listen", "127.0.0.1:0", "--token-file", host.script(TOKEN, "token"))


def section(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True))


def point(page, plot, x, y):
    """Points at these shares of a plot's sides, from the bottom left, and returns the tooltip."""
    area = page.locator(f"{plot} .u-over")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    area.hover(position={"x": box["width"] * x, "y": box["height"] * (1 - y)})
    return page.locator(f"{plot} .tip")


def picture(page, plot):
    """What a plot shows, once the browser has drawn."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(f"{plot} canvas").first.evaluate("canvas => canvas.toDataURL()")
