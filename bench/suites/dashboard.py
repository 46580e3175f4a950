"""How long Chromium takes to draw the dashboard of 32 chips with a day of history."""

import contextlib
import sqlite3
import time

from figures import Figure
from harness.browser import chromium
from harness.daemon import Daemon
from harness.host import MIB, Host
from harness.sysfs import Driver

DAY = 86400
# The history's intervals, and how much of a day each keeps.
TIERS = {1: 3600, 30: DAY, 900: DAY}
# Milliseconds from the start of the navigation to the frame after the history was drawn.
WATCH = """
    window.drawn = new Promise((resolve) => {
      const done = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      new MutationObserver(done).observe(document, { subtree: true, attributeFilter: ["data-interval"] });
    });
"""


def write_a_day(host: Host, chips: list[str]) -> None:
    now = int(time.time())
    rows = (
        (
            step,
            start,
            chip,
            (start // step * 37 + n * 311) % 9000 * MIB,
            MIB,
            0,
            0,
            40 + start % 23,
            20 + n,
            1000,
        )
        for step, kept in TIERS.items()
        for start in range((now - kept) // step * step, now, step)
        for n, chip in enumerate(chips)
    )
    with contextlib.closing(sqlite3.connect(host.folder / "state/history.db")) as database, database:
        database.executemany("INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def measure(quick: bool) -> list[Figure]:
    with Host() as host, chromium() as browser:
        Driver(host.sysroot, "galaxy")
        first = Daemon(host)
        chips = [chip["id"] for chip in first.status()["chips"]]
        first.stop()
        write_a_day(host, chips)
        daemon = Daemon(host, "--listen", "127.0.0.1:0")

        def seconds_to_draw(span: int) -> float:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.add_init_script(WATCH)
            page.goto(f"{daemon.url}/#span={span}")
            page.wait_for_selector("[data-interval]")
            milliseconds: float = page.evaluate("window.drawn")
            assert page.locator(".device").count() == 32
            page.close()
            return milliseconds / 1000

        return [
            Figure(
                f"dashboard of 32 chips, showing {title}",
                [seconds_to_draw(span) for _ in range(1 if quick else 5)],
                "s",
                at_most=1.0,
            )
            for title, span in (("a day", DAY), ("5 minutes", 300))
        ]
