"""The page of a recorded run, exported and served, against what the commands say of the same run."""

import re

import pytest
from harness.browser import picture, point, section, serve, visit
from harness.host import BUILD, MIB
from playwright.sync_api import expect

MODEL = """
    import sys, time, kit, ttnn
    mesh = kit.open_mesh(trace_region_size=kit.MIB)
    alloc = kit.allocator(mesh)

    class Layer:
        def __init__(self):
            self.weight = alloc(int(sys.argv[1]) * kit.MIB)  # the weights

        def forward(self, x):
            return ttnn.relu(x)  # the op

    layers = [Layer() for _ in range(16)]
    checkpoint = alloc(256 * kit.MIB)  # the checkpoint
    ttnn.deallocate(ttnn.neg(checkpoint))  # its last use
    time.sleep(1)
    x, resident = alloc(kit.MIB), alloc(40 * kit.MIB, "l1")  # the resident
    cache = alloc(512 * kit.MIB)  # the cache
    for step in range(5):
        for layer in layers:
            x = layer.forward(x)
            ttnn.abs(layer.weight)
        ttnn.abs(resident, memory_config=ttnn.DRAM_MEMORY_CONFIG), cache.buffer_address()
    ttnn.deallocate(cache)
    trace = ttnn.begin_trace_capture(mesh)
    ttnn.abs(layers[0].weight)
    ttnn.end_trace_capture(mesh, trace)
    victim = alloc(kit.MIB)  # the victim
    ttnn.execute_trace(mesh, trace)
"""


def size(text):
    number, unit = re.search(r"([\d.]+) (B|[KMG]iB)", text).groups()
    return float(number) * 1024 ** "BKMG".index(unit[0])


def check_buffer_and_moment(host, page):
    expect(page.get_by_role("link", name="Ops", exact=True)).to_have_attribute("aria-current", "true")
    # The load is one op of 170, so the middle of the axis is work. From the bottom: weights, checkpoint.
    tip = point(page, ".timeline", 0.5, 0.3)
    for text in (
        "[4194304,32] bf16",
        f"job.py:{host.line('the checkpoint')} ",
        f"job.py:{host.line('its last use')} ",
        "Life",
    ):
        expect(tip).to_contain_text(text)
    expect(point(page, ".address-map", 0.5, 0.01)).to_contain_text(re.compile(r"Layer\[\d+\]"))

    point(page, ".timeline", 0.995, 0.9)
    page.mouse.down()
    page.mouse.up()
    moment = page.locator(".moment")
    expect(moment.locator("h2")).to_contain_text("Live")
    expect(moment.locator("h2")).to_be_in_viewport()
    expect(moment).not_to_contain_text("# the cache")
    page.go_back()
    expect(moment.locator("a.site").first).to_contain_text("# the cache")
    peak = host.json("report", "run.ttmem")["peaks"][0]["peak_bytes"]
    assert size(moment.locator(".heading .muted").inner_text()) == pytest.approx(peak, rel=0.001)


def check_tree_and_search(page):
    moment = page.locator(".moment")
    moment.get_by_role("link", name="Module", exact=True).click()
    moment.get_by_role("link", name="Layer[*]").click()
    layers = moment.get_by_role("link", name=re.compile(r"Layer\[\d"))
    expect(layers).to_have_count(10)
    moment.get_by_role("button", name="6 more").press("Enter")
    expect(layers).to_have_count(16)
    moment.get_by_role("link", name="Line", exact=True).click()

    whole = picture(page, ".timeline")
    page.get_by_label("Search").press_sequentially("CHECKPOINT bf16")
    expect(moment.locator("a.site")).to_contain_text(["# the checkpoint"])
    expect(moment.locator("a.site")).to_have_count(1)
    assert picture(page, ".timeline") != whole
    page.get_by_label("Search").clear()
    assert picture(page, ".timeline") == whole


def check_advice(host, page):
    best = host.json("advise", "run.ttmem")
    first = page.locator(".piece", has_text=re.compile(r"^1\. "))
    expect(first).to_contain_text(best["advice"][0]["text"])
    first.get_by_role("link", name="Draw").click()
    expect(page.locator(".timeline")).to_be_in_viewport()
    tip = point(page, ".timeline", 0.5, 0.99)
    used, advised = (size(tip.locator(".fact", has_text=name).inner_text()) for name in ("In use", "Advised"))
    assert used - advised == pytest.approx(best["advice"][0]["saves_bytes"], abs=MIB / 50)


def check_l1_and_traces(host, page):
    (hazard,) = host.json("report", "run.ttmem")["hazards"]
    low, high = hazard["address"], hazard["address"] + 4 * hazard["bytes_per_bank"]
    page.goto(f"{page.url}&from=167.5&to=1000&low={low}&high={high}")
    expect(point(page, ".address-map", 0.3, 0.9)).to_contain_text("Trace 0writes here for")
    expect(page.locator(".map-hint")).to_contain_text("Hazards have a red frame")

    least = host.json("ops", "run.ttmem")["l1_margin"]
    tightest = section(page, "L1 by op").locator("tbody tr").first
    assert size(tightest.locator("td").last.inner_text()) == pytest.approx(least["bytes_per_core"], rel=0.001)
    expect(point(page, ".ops", 0.5, 0.1)).to_contain_text("Tensors640 KiB")
    whole = picture(page, ".ops")
    section(page, "L1 by op").get_by_role("link", name="Zoom in").press("Enter")
    expect(page).to_have_url(re.compile("first="))
    assert picture(page, ".ops") != whole
    tightest.get_by_role("link").click()
    expect(page.locator(".pool[aria-current]")).to_contain_text("L1")
    expect(page.locator(".moment h2")).to_contain_text("Live at op")
    expect(page.locator(".moment")).to_contain_text("# the resident")


def test_an_exported_page_and_a_diff(host, browser):
    host.record(MODEL, 4)
    host.ttmem("export", "run.ttmem", "-o", "run.html")
    with visit(browser, (host.folder / "run.html").as_uri()) as page:
        check_buffer_and_moment(host, page)
        check_tree_and_search(page)
        check_advice(host, page)
        check_l1_and_traces(host, page)

    (host.folder / "before.json").write_text(host.ttmem("report", "run.ttmem", "--json").stdout)
    (host.folder / "run.ttmem").rename(host.folder / "before.ttmem")
    host.record("\n    # An edit moves every line." + MODEL, 6)
    for before, timelines in (("before.ttmem", 2), ("before.json", 1)):
        assert "(+31.9 MiB)" in host.ttmem("diff", before, "run.ttmem", "-o", "diff.html").stdout
        with visit(browser, (host.folder / "diff.html").as_uri()) as page:
            dram = section(page, "DRAM")
            expect(dram.locator("tbody tr").first).to_contain_text(
                re.compile(r"# the weights.*64.*96.*\+3[12]")
            )
            expect(page.locator("main")).to_contain_text("The later run had 1 hazard.")
            expect(dram.locator("canvas")).to_have_count(timelines)
            dram.get_by_role("link", name="Open").last.click()
            expect(page.locator(".moment")).to_contain_text(f"job.py:{host.line('the weights')} ")


def test_a_long_run_zooms_to_single_buffers(host, browser):
    # Slowly enough for the recorder on a busy machine: a run with a gap gets no advice, and a smaller page.
    recorded = host.ttmem("run", "-o", "run.ttmem", "--", BUILD / "bin/run_file_job", 600_000, 50)
    assert "unread" not in recorded.stderr
    host.ttmem("export", "run.ttmem", "-o", "run.html")
    assert 4e6 < (host.folder / "run.html").stat().st_size < 10e6
    url, link = serve(host, "run.ttmem")
    exported = (host.folder / "run.html").as_uri()
    for address, place in ((url, link + "&from=1000&to=50000"), (exported, exported)):
        with visit(browser, address, page_url=place) as page:
            expect(page.locator(".map-hint")).to_contain_text("merged")
            for _ in range(4):
                before = page.url
                page.get_by_role("link", name="Zoom in").first.click()
                expect(page).not_to_have_url(before)
            expect(page.locator(".map-hint")).not_to_contain_text("merged")
            expect(point(page, ".timeline", 0.5, 0.02)).to_contain_text("Life")


TWO = """
    import contextlib, subprocess, sys, kit, ttnn
    alloc = kit.allocator(kit.open_mesh(1, 2))
    def step(x):
        return ttnn.relu(x)
    x = alloc(kit.MIB)
    step(x)
    step(x)
    if sys.argv[1:]:
        kept = alloc(512 * kit.MIB)
        alloc(kit.GIB, "l1")
    with contextlib.suppress(RuntimeError):
        alloc(20 * kit.GIB)
    alloc(kit.MIB)
    subprocess.run([sys.executable, __file__, "child"])
"""


def test_a_run_whose_child_held_the_peak_and_died(host, browser):
    host.record(TWO, board="n300")
    child = host.json("report", "run.ttmem")["peaks"][0]["pid"]
    host.ttmem("export", "run.ttmem", "-o", "run.html")
    with visit(browser, (host.folder / "run.html").as_uri()) as page:
        tabs = page.locator("header nav a")
        expect(tabs).to_contain_text(["1 failure", "1 failure"])
        expect(page.locator("header nav a[aria-current]")).to_contain_text(str(child))
        expect(page.locator(".pool[aria-current]")).to_contain_text("L1")  # It never held a buffer.
        expect(section(page, "L1 by op").locator("tbody tr")).to_have_count(1)
        tabs.first.click()
        page.get_by_role("link", name=f"Draw in pid {child}").first.click()
        expect(page.locator(".pool[aria-current]")).to_contain_text("DRAM")
        expect(page.locator("header nav a[aria-current]")).to_contain_text(str(child))
    url, link = serve(host, "run.ttmem")
    with visit(browser, url, page_url=link) as page:
        expect(page.locator(".board")).to_have_count(2)
        expect(page.locator(".device")).to_have_count(4)
