"""The dashboard as a new user meets it: jobs that come and go, Back, a phone and a keyboard."""

import re

from harness.browser import TOKEN, section, serve, start_daemon, visit
from harness.sysfs import Driver
from playwright.sync_api import expect

FAILS = """
    import contextlib, sys, kit
    alloc = kit.allocator(kit.open_mesh())
    held = alloc(96 * kit.MIB), alloc(kit.MIB, "l1")  # the weights
    with contextlib.suppress(RuntimeError):
        alloc(20 * kit.GIB)  # the first
    kit.pause()
    with contextlib.suppress(RuntimeError):
        alloc(21 * kit.GIB)  # the second
    kit.pause()
    alloc(22 * kit.GIB)  # the last
"""


def open_job(page):
    page.locator(".processes").get_by_role("link").first.press("Enter")
    page.locator(".pool").first.wait_for()


def test_every_failure_reaches_an_open_page_and_stays(host, browser):
    daemon = start_daemon(host)
    with visit(browser, daemon.url, may_lose_server=True) as page, visit(browser, daemon.url) as jobs:
        expect(page.get_by_role("alert")).to_contain_text("Failures, commands and jobs are hidden")
        page.get_by_label("Token").fill(f" {TOKEN} ")
        page.get_by_label("Token").press("Enter")
        expect(page.get_by_role("alert")).to_have_count(0)
        rows = section(page, "Failures").locator("tbody tr")
        job = host.start(*host.mock_job(FAILS))
        job.hear()
        expect(rows).to_have_count(1)
        jobs.goto(f"{daemon.url}/#token={TOKEN}")
        open_job(jobs)
        job.resume()
        job.hear()
        expect(rows).to_have_count(2)
        expect(jobs.locator(".failure").last).to_contain_text("# the second")
        expect(jobs.locator(".failure").last).to_have_attribute("open", "")

        job.finish()
        expect(rows).to_have_count(3)
        expect(page.locator(".trend").first).to_be_visible()
        assert re.search(r"\d\d:\d\d:\d\d \w+", rows.first.inner_text())
        # One that the page never sees running.
        page.route("**/api/v1/status", lambda route: route.abort())
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        host.execute(*host.mock_job(FAILS), status=1)
        page.unroute("**/api/v1/status")
        expect(rows).to_have_count(6)
        expect(page.get_by_role("alert")).to_have_count(0)


def test_a_new_daemon_counts_the_failures_that_it_lists(host, browser):
    host.start(*host.mock_job(FAILS)).hear()
    daemon = start_daemon(host)
    with visit(browser, daemon.url, page_url=f"{daemon.url}/#token={TOKEN}") as page:
        expect(section(page, "Failures").locator("tbody tr")).to_have_count(1)
        expect(page.locator(".tile.bad strong")).to_have_text("1")


def test_without_a_daemon_a_job_is_live_and_its_death_and_its_lines_stay(host, browser):
    job = host.start(*host.mock_job(FAILS))
    url, link = serve(host, job.hear()["pid"])
    with visit(browser, url, page_url=link) as page:
        expect(page.locator(".failure")).to_have_count(1)
        job.resume()
        job.hear()
        expect(page.locator(".failure")).to_have_count(2)

        # Back gives the pool with the line.
        page.locator("a.site").first.click()
        chosen = page.url
        page.locator(".pool", has_text="L1").click()
        expect(page.locator(".pool[aria-current]")).to_contain_text("L1")
        page.go_back()
        expect(page.locator(".pool[aria-current]")).to_contain_text("DRAM")
        expect(page.locator(".moment tr").filter(has=page.locator(".buffer"))).to_contain_text(["96 MiB"])
        assert page.url == chosen

        page.locator("h1 a").click()
        memory = page.locator(".trend").first
        job.finish()
        expect(page.locator(".processes")).to_contain_text("None.")
        expect(page.locator(".tile.bad strong")).to_have_text("3")
        for name in ("Light / dark", "Zoom out"):
            page.get_by_text(name).click()
            expect(memory).to_contain_text("Chip 0 (gone)")


def test_a_leak_outlasts_its_job(host, browser):
    leaking = """
        import time, kit, ttnn
        mesh = kit.open_mesh()
        weights, kept = ttnn.rand((1024, 1024), device=mesh, dtype=ttnn.bfloat16), []
        for _ in range(200):
            logits = ttnn.linear(ttnn.rand((256, 1024), device=mesh, dtype=ttnn.bfloat16), weights)
            kept.append(ttnn.softmax(logits, dim=-1))  # the leak
            time.sleep(0.01)
        kit.pause()
        kit.allocator(mesh)(20 * kit.GIB)
    """
    job = host.start(*host.mock_job(leaking))
    url, link = serve(host, job.hear()["pid"])
    with visit(browser, url, page_url=link) as page:
        expect(section(page, "Leaks")).to_contain_text("# the leak")
        job.finish()
        expect(page.locator(".figure", has_text="State")).to_contain_text("exited")
        expect(section(page, "Leaks")).to_contain_text("# the leak")


def test_a_job_opens_on_the_pool_that_matters_with_the_hosts_numbers(host, browser):
    reopening = """
        import kit
        for _ in range(30):
            mesh = kit.open_mesh()
            kit.allocator(mesh)(900 * kit.MIB)
            kit.ttnn.close_mesh_device(mesh)
        mesh = kit.open_mesh()
        held = kit.allocator(mesh)(600 * kit.MIB)  # the last
        kit.pause()
    """
    Driver(host.sysroot, "n300")
    job = host.start(*host.mock_job(reopening, flags=["-o", "run.ttmem"]))
    url, link = serve(host, job.hear()["pid"])
    (chip,) = [each["index"] for each in host.json("status")["chips"] if each["mock"]]
    assert chip > 0
    with visit(browser, url, page_url=link) as page:
        expect(page.locator(".pool[aria-current]")).to_contain_text(f"chip {chip} #31 · 600 MiB live")
        expect(page.locator("a.site")).to_contain_text(["# the last"])
    assert job.finish() == 0
    host.ttmem("export", "run.ttmem", "-o", "run.html")
    with visit(browser, (host.folder / "run.html").as_uri()) as page:
        expect(page.locator(".pool").last).to_contain_text("#31")


def test_a_phone_shows_all_and_a_keyboard_keeps_its_place(host, browser):
    driver = Driver(host.sysroot, "galaxy")
    job = host.start(*host.mock_job(FAILS))
    pid = job.hear()["pid"]
    url, link = serve(host)
    with visit(browser, url, page_url=link, viewport={"width": 390, "height": 800}) as page:
        cards, processes = page.locator("a.device"), page.locator(".processes")
        expect(cards).to_have_count(33)
        cards.first.focus()
        page.keyboard.press("End")
        driver[0].set(temp1_input=71000)
        expect(cards.first).to_contain_text("71 °C")
        expect(cards.last).to_be_focused()
        page.keyboard.press("Home")
        page.keyboard.press("Enter")
        expect(processes).to_contain_text("Processes on chip 0")
        expect(processes).to_be_in_viewport()
        expect(cards.first).to_be_focused()
        page.keyboard.press("Enter")
        expect(processes).to_contain_text(str(pid))
        page.keyboard.press("Tab")
        command = processes.get_by_role("link")
        expect(command).to_be_focused()

        def is_whole(locator):
            return locator.evaluate(
                "e => [...e.getClientRects()].every(r => r.right <= innerWidth && r.width > 0)"
            )

        assert is_whole(command) and is_whole(processes.get_by_text(str(pid), exact=True))
        page.keyboard.press("Enter")
        source = page.locator(".moment .source").first
        expect(source).to_contain_text("# the weights")
        assert is_whole(source)
        expect(page.locator(".content")).to_be_focused()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
