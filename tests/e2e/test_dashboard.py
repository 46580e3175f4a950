"""The dashboard in Chromium, served by the daemon and by `ttmem web`."""

import urllib.error
import urllib.request

import pytest
from harness.browser import TOKEN, serve, start_daemon, visit
from harness.daemon import Daemon
from harness.host import BUILD, GIB, line_of, until
from harness.sysfs import Driver
from playwright.sync_api import expect

MARKUP = "<img onerror=alert(1) src=x>"
JOB = """
    import contextlib
    import kit
    mesh = kit.open_mesh(1, 2)
    alloc = kit.allocator(mesh)
    weights = alloc(96 * kit.MIB)  # the weights
    kit.pause()
    caches = [alloc(48 * kit.MIB) for _ in range(4)]  # the caches <b>too</b>
    with contextlib.suppress(RuntimeError):
        alloc(64 * kit.GIB)  # the failure
    kit.pause()
    late = alloc(kit.MIB)  # the latecomer
    kit.pause()
"""


def test_a_real_job_is_followed_from_its_chip_to_its_buffers(host, browser):
    daemon = start_daemon(host)
    job = host.start(*host.mock_job(JOB, "n300"), MARKUP)
    job.hear()
    with visit(browser, daemon.url) as page:
        page.goto(f"{daemon.url}/#token={TOKEN}")
        memory = page.locator(".trend").first
        expect(memory).to_contain_text("96 MiB")
        drawing = memory.locator("canvas").evaluate("canvas => canvas.toDataURL()")
        job.resume()
        job.hear()
        expect(memory).to_contain_text("288 MiB")
        assert memory.locator("canvas").evaluate("canvas => canvas.toDataURL()") != drawing
        expect(page.locator(".board").filter(has_text="remote").locator(".device")).to_have_count(2)
        script = host.folder / "job.py"
        failures = page.locator("section").filter(has=page.get_by_role("heading", name="Failures"))
        expect(failures).to_contain_text(f"job.py:{line_of(script, 'the failure')} ")
        expect(page.locator(".tile.bad")).to_contain_text("1 too large")
        assert page.locator(".note").filter(has_text="failures").count() == 0

        page.locator("a.device").first.press("Enter")
        processes = page.locator("section").filter(has_text="Processes on chip")
        expect(processes.get_by_role("link")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
        processes.get_by_role("link").press("Enter")

        expect(page.locator(".failure")).to_contain_text(f"job.py:{line_of(script, 'the failure')}")
        site = page.locator(".moment tr").filter(has=page.locator("a.site")).first
        expect(site).to_contain_text(f"job.py:{line_of(script, 'the caches')} ")
        expect(site).to_contain_text("# the caches <b>too</b>")
        site.get_by_role("link").press("Enter")
        buffers = page.locator(".moment tr").filter(has=page.locator(".buffer"))
        expect(buffers).to_contain_text(4 * ["48 MiB"])
        expect(site.get_by_role("link")).to_be_focused()
        expect(page.locator(".command")).to_contain_text(MARKUP)
        assert page.locator("img, b").count() == 0

        shown = page.locator(".shown")
        expect(shown).to_contain_text("0x")
        whole = shown.inner_text()
        page.get_by_role("link", name="In use").press("Enter")
        expect(shown).not_to_have_text(whole)

        zoomed = shown.inner_text()
        page.locator(".failure > summary").press("Enter")
        job.resume()
        job.hear()
        expect(page.locator("a.site")).to_have_count(3)
        expect(shown).to_have_text(zoomed)
        expect(page.locator(".failure > summary")).to_be_focused()
        expect(page.locator(".failure")).not_to_have_attribute("open", "")

        assert TOKEN not in page.url
        page.reload()
        expect(buffers).to_have_count(4)


def test_a_paused_job_page_holds_still_while_the_job_goes_on(host, browser):
    daemon = start_daemon(host)
    job = host.start(*host.mock_job(JOB, "n300"))
    job.hear()
    with visit(browser, daemon.url) as page:
        page.goto(f"{daemon.url}/#token={TOKEN}")
        page.locator("a.device").first.press("Enter")
        page.locator("section").filter(has_text="Processes on chip").get_by_role("link").press("Enter")
        expect(page.locator("a.site")).to_have_count(1)
        pause = page.get_by_role("button", name="Pause")
        pause.press("Enter")
        expect(pause).to_have_attribute("aria-pressed", "true")
        job.resume()
        job.hear()
        # A second page, opened later, sees two further changes: the first has had its chances to reload.
        with visit(browser, daemon.url) as other:
            other.goto(f"{daemon.url}/#token={TOKEN}")
            other.locator("a.device").first.wait_for()
            other.goto(page.url)
            expect(other.locator("a.site")).to_have_count(2)
            job.resume()
            job.hear()
            expect(other.locator("a.site")).to_have_count(3)
        assert page.locator("a.site").count() == 1
        pause.press("Enter")
        expect(page.locator("a.site")).to_have_count(3)


def test_a_shared_link_asks_for_the_token_and_a_lost_daemon_is_found_again(host, browser):
    Driver(host.sysroot, "n150")
    daemon = start_daemon(host)
    page = browser.new_page()
    page.goto(f"{daemon.url}/#job=1")
    alert = page.get_by_role("alert")
    for complaint, token in (
        ("needs the token", "mistyped"),
        ("token is wrong", "’quoted’"),
        ("token is wrong", TOKEN),
    ):
        expect(alert).to_contain_text(complaint)
        expect(alert).to_contain_text("--token-file")
        page.get_by_label("Token").fill(token)
        page.get_by_label("Token").press("Enter")
    expect(alert).to_contain_text("no tracked job has had pid 1")

    page.locator("h1 a").click()
    expect(page.locator(".device")).to_contain_text("35 °C")
    daemon.stop()
    expect(page.get_by_role("status")).to_contain_text("reconnecting")
    Daemon(host, "--listen", daemon.url.removeprefix("http://"), "--token-file", host.folder / "token")
    expect(page.get_by_role("status")).to_have_text("live")
    expect(alert).to_have_count(0)
    page.close()


def test_web_shows_a_host_without_a_daemon(host, browser):
    driver = Driver(host.sysroot, "n150")
    holder = host.start("sleep", 1000)
    driver[0].hold(holder.pid)
    host.env |= {"LD_LIBRARY_PATH": str(BUILD / "lib/standin_nvml"), "STANDIN_PID": str(holder.pid)}
    url, link = serve(host)
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "api/v1/status")

    page = browser.new_page(color_scheme="dark")
    page.goto(link)
    chip = page.locator("a.device")
    expect(chip.locator(".amount.untracked").first).to_be_visible()
    expect(page.locator(".device").filter(has_text="Stand-in GPU A")).to_contain_text("3 GiB / 80 GiB")
    driver[0].set(temp1_input=71000)
    expect(page.locator(".trend").filter(has_text="Temperature")).to_contain_text("Chip 0 71 °C")
    driver[0].set(tt_heartbeat=7)
    expect(chip.locator(".stale")).to_be_visible()

    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_role("button", name="Light / dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    page.close()


def test_web_shows_the_daemons_history_and_a_drag_zooms_it(host, browser):
    Driver(host.sysroot, "n150")
    Daemon(host)
    page = browser.new_page()
    page.goto(serve(host)[1])
    page.get_by_role("link", name="1 day").click()
    expect(page.locator(".trends")).to_have_attribute("data-interval", "900")
    box = page.locator(".u-over").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 50, steps=3)
    page.mouse.up()
    expect(page.locator(".trends")).to_have_attribute("data-interval", "30")
    until(lambda: "until=" in page.evaluate("location.hash"))
    page.close()


def test_web_shows_a_run_file(host, browser):
    host.execute(*host.mock_job(JOB, "n300", flags=("-o", "train.ttmem")))
    page = browser.new_page()
    page.goto(serve(host, "train.ttmem")[1])
    expect(page.get_by_role("status")).to_have_text("recorded")
    line = line_of(host.folder / "job.py", "the caches")
    expect(page.locator("section").filter(has_text="At the peak")).to_contain_text(f"job.py:{line}")
    expect(page.locator(".address-map canvas")).to_be_visible()
    page.close()


def test_a_forecast_and_a_lossy_figure_stand_out(host, browser):
    """Other tests show how these come about; here the daemon's answer is edited on its way."""
    Driver(host.sysroot, "n150")
    daemon = start_daemon(host)
    status = daemon.status()
    status["chips"][0]["memory"]["dram"] |= {
        "used_bytes": 9 * GIB,
        "quality": "lossy",
        "exhausted_in_seconds": 200,
    }
    page = browser.new_page()
    page.route("**/api/v1/status", lambda route: route.fulfill(json=status))
    page.goto(f"{daemon.url}/#token={TOKEN}")
    expect(page.locator(".forecast")).to_have_text("runs out in about 3 min 20 s")
    expect(page.locator(".device .amount.lossy")).to_have_text("≥ 9 GiB")
    page.close()


def test_web_names_a_missing_run(host):
    assert "gone.ttmem" in host.ttmem("web", "gone.ttmem", "--listen", "127.0.0.1:0", status=1).stderr
