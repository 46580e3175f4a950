"""Files of one name, and lines with several callers, can be told apart in every view."""

import re
from types import SimpleNamespace

import pytest
from harness.browser import chromium, visit
from harness.host import MIB, TTMEM, Host, line_of
from harness.tmux import Tmux

LAYER = """
    def build(alloc, size):
        return alloc(size)
"""
JOB = """
    import contextlib, kit
    import audio.layer, video.layer
    alloc = kit.allocator(kit.open_mesh())
    def place(size):
        return alloc(size * kit.MIB)  # helper
    def weights():
        return place(24)  # weights
    def cache():
        return place(96)  # cache
    kept = [audio.layer.build(alloc, 12 * kit.MIB), video.layer.build(alloc, 36 * kit.MIB)]
    for make in (weights, weights, weights, cache, cache):
        kept.append(make())
    with contextlib.suppress(RuntimeError):
        alloc(64 * kit.GIB)
    kit.pause()
"""


@pytest.fixture(scope="module")
def run():
    with Host() as host:
        for package in ("audio", "video"):
            (host.folder / package).mkdir()
            host.script(LAYER, f"{package}/layer.py")
        job = host.start(*host.mock_job(JOB, flags=["-o", "run.ttmem"]))
        pid = job.hear()["pid"]
        terminal = Tmux(host)
        terminal.enter(TTMEM, "top")
        terminal.wait(str(pid))
        terminal.press("Enter")
        terminal.press("Enter")
        for name in ("audio/layer.py:3", "video/layer.py:3"):
            terminal.wait(name)
        assert job.finish() == 0
        lines = {
            mark: line_of(host.folder / "job.py", f"# {mark}") for mark in ("helper", "weights", "cache")
        }
        yield SimpleNamespace(host=host, summary=job.errors(), **lines)


def check_rows(run, text):
    for row in (
        rf"264 MiB +5 .* job.py:{run.helper} in place",
        rf"192 MiB +2 +from job.py:{run.cache} in cache",
        rf"72.0 MiB +3 +from job.py:{run.weights} in weights",
        r"36.0 MiB +1 .* video/layer.py:3 in build",
        r"12.0 MiB +1 .* audio/layer.py:3 in build",
    ):
        assert re.search(row, text), text


def tables_of(page):
    for part in (page.locator(".failure"), page.locator("section", has_text="At the peak")):
        yield [" ".join(row.split()) for row in part.locator("tbody tr").all_inner_texts()]


def test_the_page_looks_past_a_helper_as_the_commands_do(run):
    run.host.ttmem("export", "run.ttmem", "-o", "past.html")
    with chromium() as browser, visit(browser, (run.host.folder / "past.html").as_uri()) as page:
        for cache, weights, *_ in tables_of(page):
            assert re.fullmatch(rf"job.py:{run.cache} in cache.* 2 192 MiB .*", cache)
            assert re.fullmatch(rf"job.py:{run.weights} in weights.* 3 72 MiB .*", weights)
        swatches = page.locator(".moment tbody .swatch").all()
        assert len({each.get_attribute("style") for each in swatches}) == 4


def test_text_json_exports_and_the_page(run):
    host = run.host
    assert re.search(rf"192 MiB +2 .* job.py:{run.cache} in cache", run.summary)
    for command in "why", "report":
        check_rows(run, host.ttmem(command, "run.ttmem", "--keep-helpers").stdout)

    helper, video, audio = host.json("why", "run.ttmem", "--keep-helpers")["failures"][0]["holders"]
    callers = [(each["site"]["line"], each["count"], each["used_bytes"]) for each in helper["callers"]]
    assert callers == [(run.cache, 2, 192 * MIB), (run.weights, 3, 72 * MIB)]
    assert (video["site"]["short_file"], video["callers"]) == ("video/layer.py", [])
    assert video["site"]["key"] != audio["site"]["key"]
    assert host.json("report", "run.ttmem", "--keep-helpers")["peaks"][0]["holders"] == [helper, video, audio]

    by_stack = host.json("why", "run.ttmem", "--stacks")["failures"][0]["holders"]
    assert [each["used_bytes"] // MIB for each in by_stack] == [192, 72, 36, 12]
    assert run.cache in [frame["line"] for frame in by_stack[0]["site"]["stack"]]
    assert by_stack[0]["site"]["key"] == helper["site"]["key"]

    folded = host.ttmem("export", "run.ttmem", "-f", "folded").stdout
    assert re.search(rf"build \(audio/layer.py:3\).* {12 * MIB}\n", folded)

    host.ttmem("export", "run.ttmem", "-o", "run.html", "--keep-helpers")
    with chromium() as browser, visit(browser, (host.folder / "run.html").as_uri()) as page:
        for rows in tables_of(page):
            assert re.fullmatch(rf"from job.py:{run.cache} in cache.* 2 192 MiB .*", rows[1])
            assert re.fullmatch(r"video/layer.py:3 in build.* 1 36 MiB .*", rows[3])
            assert re.fullmatch(r"audio/layer.py:3 in build.* 1 12 MiB .*", rows[4])
        assert page.locator(".flame .frame", has_text="layer.py:3").count() == 2
