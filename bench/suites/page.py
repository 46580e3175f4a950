"""How long Chromium takes to open and to zoom the page of a long run, served and exported."""

from figures import Figure
from harness.browser import chromium, serve
from harness.host import BUILD, Host
from playwright.sync_api import Page

# Milliseconds from the start of the navigation to the frame after the buffers were listed.
WATCH = """
    window.drawn = new Promise((resolve) => {
      const done = () => requestAnimationFrame(() => resolve(performance.now()));
      const look = () => document.querySelector(".held") && done();
      new MutationObserver(look).observe(document, { subtree: true, childList: true });
    });
"""
# Milliseconds from a click to the frame after it.
ZOOM = """
    new Promise((resolve) => {
      const began = performance.now();
      const done = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
      addEventListener("hashchange", done, { once: true });
      [...document.querySelectorAll("a")].find((link) => link.textContent === "Zoom in").click();
    })
"""
ZOOMS = 6


def slowest_fetch(page: Page) -> float:
    entries = page.evaluate("performance.getEntriesByType('resource').map((each) => each.toJSON())")
    return float(max(each["duration"] for each in entries if "/scene?" in each["name"]))


def measure(quick: bool) -> list[Figure]:
    events, rounds = (500_000, 1) if quick else (10_000_000, 5)
    name, figures = f"page of {events / 1e6:g} million events", []
    with Host() as host, chromium() as browser:
        host.ttmem("run", "-o", "run.ttmem", "--", BUILD / "bin/run_file_job", events)
        host.ttmem("export", "run.ttmem", "-o", "run.html")
        addresses = {"served": serve(host, "run.ttmem")[1], "exported": (host.folder / "run.html").as_uri()}
        for how, address in addresses.items():
            opens, zooms, fetches = [], [], []
            for _ in range(rounds):
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                page.add_init_script(WATCH)
                page.goto(address)
                opens.append(page.evaluate("window.drawn") / 1000)
                zooms.append(max(page.evaluate(ZOOM) for _ in range(ZOOMS)))
                if how == "served":
                    page.locator(".map-hint").filter(has_not_text="merged").wait_for()
                    fetches.append(slowest_fetch(page))
                page.close()
            figures += [
                Figure(f"{name}, {how}: opened", opens, "s", at_most=2),
                Figure(f"{name}, {how}: slowest zoom", zooms, "ms", at_most=100),
            ]
            if fetches:
                figures.append(Figure(f"{name}, {how}: slowest arrival of closer detail", fetches, "ms"))
    return figures
