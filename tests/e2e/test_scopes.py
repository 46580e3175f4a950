"""A real job's scopes, in the views that follow it while it runs and in those that remember it."""

import json

from harness.browser import chromium, visit
from harness.daemon import Daemon
from harness.host import TTMEM, WITH_PACKAGE, line_of, until
from harness.receiver import Receiver
from harness.terminal import on_terminal
from harness.tmux import Tmux
from playwright.sync_api import expect

TOKEN = "a-token-for-the-scope-tests"
JOB = """
    import contextlib
    import kit, ttmem
    alloc = kit.allocator(kit.open_mesh())

    def layer(size):
        return alloc(size)  # every buffer

    with ttmem.scope("load"):
        weights = layer(96 * kit.MIB)
    with ttmem.scope("decode"), ttmem.scope("<kv>"):
        cache = layer(48 * kit.MIB)
        with contextlib.suppress(RuntimeError):
            layer(64 * kit.GIB)
    kit.pause()
"""
INNER = "decode/<kv>"


def check_top(host, place):
    terminal = Tmux(host, columns=120)
    terminal.enter(TTMEM, "top", "-r", "100")
    terminal.wait("mock n150", "144 MiB")
    terminal.press("Enter", "Enter")
    terminal.wait(f"{place} in layer [load]", f"{place} in layer [{INNER}]")


def check_dashboard(browser, daemon, place):
    with visit(browser, daemon.url) as page:
        page.goto(f"{daemon.url}/#token={TOKEN}")
        failures = page.locator("section").filter(has=page.get_by_role("heading", name="Failures"))
        expect(failures).to_contain_text(f"{place} in layer [{INNER}]")
        page.locator("a.device").first.press("Enter")
        page.locator("section").filter(has_text="Processes on chip").get_by_role("link").press("Enter")
        expect(page.locator("a.site")).to_contain_text(["[load]", f"[{INNER}]"])


def check_flame_graph(host, browser, place):
    host.ttmem("export", "run.ttmem", "-o", "run.html")
    with visit(browser, (host.folder / "run.html").as_uri()) as page:
        expect(page.locator(".failure")).to_contain_text(f"[{INNER}]")
        page.get_by_text("As a flame graph").click()
        frames = page.locator(".flame .frame")
        load, inner = (frames.filter(has_text=f"[{name}]").bounding_box() for name in ("load", INNER))
        assert load["y"] == inner["y"] and round(load["width"] / inner["width"], 1) == 2
        assert frames.filter(has_text=f"{place} in layer").count() == 2  # One line, apart under each scope.


def check_history(host, place):
    (failure,) = until(lambda: (history := host.json("history"))["jobs"] and history["failures"])
    assert failure["site"]["scope"] == INNER
    assert f"  {place} [{INNER}]\n" in host.ttmem("history").stdout
    narrow = on_terminal(host, 80, "history")
    assert max(map(len, narrow)) <= 80, "\n".join(narrow)
    assert sum(failure["job"] in line for line in narrow) == 2 and place in narrow[-1]
    assert f"[{INNER}]" in host.ttmem("why", failure["job"]).stdout
    assert "in layer [load]" in host.ttmem("report", failure["job"]).stdout


def test_scopes_reach_alerts_top_the_dashboard_the_flame_graph_and_the_history(host):
    with Receiver() as hook, chromium() as browser:
        flags = "--listen", "127.0.0.1:0", "--token-file", host.script(TOKEN, "token")
        daemon = Daemon(host, *flags, config=f'[[alert]]\nwhen = "failure"\nwebhook = {json.dumps(hook.url)}')
        job = host.start(*host.mock_job(JOB, flags=["-o", "run.ttmem"]), env=WITH_PACKAGE)
        job.hear()
        place = f"job.py:{line_of(host.folder / 'job.py', '# every buffer')}"

        alert = hook.await_alert("failure")
        assert alert["site"]["scope"] == INNER and f"{place} [{INNER}]" in alert["text"]
        check_top(host, place)
        check_dashboard(browser, daemon, place)
        job.finish()
        check_flame_graph(host, browser, place)

    check_history(host, place)
    daemon.stop()
    for ledger in host.ledgers.iterdir():
        ledger.unlink()
    check_history(host, place)  # Now from the file alone.
