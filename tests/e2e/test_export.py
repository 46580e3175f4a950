"""`ttmem export`, on runs of the real ttnn wheel, read back by Chromium and by Perfetto's own schema."""

import csv
import io
import os
import pty
import select
import subprocess
import time
from collections import defaultdict
from types import SimpleNamespace

import pytest
from harness.browser import point, visit
from harness.host import GIB, MIB, TTMEM, Host, line_of, until
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import CounterDescriptor, Trace, TrackEvent
from playwright.sync_api import expect

AWKWARD = '=1+1;"</script><img src=x onerror=alert(1)>\x1b[2J'
SHOWN = AWKWARD.replace("\x1b", "\\x1b")
JOB = f"""
    from kit import *
    mesh = open_mesh()
    alloc = allocator(mesh)

    def load():
        return alloc(24 * MIB)  # weights

    load.__code__ = load.__code__.replace(co_name={AWKWARD!r})
    if hasattr(load.__code__, "co_qualname"):
        load.__code__ = load.__code__.replace(co_qualname={AWKWARD!r})
    weights = load()  # caller
    scratch = alloc(MIB, "l1")
    caches = [alloc(512 * MIB) for _ in range(23)]  # caches
    peak = truth(mesh)["dram"]["used_bytes"]
    for cache in caches[::2]:
        ttnn.deallocate(cache)
    try:
        alloc(GIB)  # fails
    except RuntimeError:
        pass
    for _ in range(4000):
        ttnn.deallocate(alloc(MIB))
    pause(peak=peak, left=truth(mesh)["dram"]["used_bytes"], weights=weights.buffer_address())
    ttnn.close_mesh_device(mesh)
"""


@pytest.fixture(scope="module")
def run():
    with Host() as host:
        job = host.start(*host.mock_job(JOB, flags=["-o", "run.ttmem"]))
        facts = job.hear()
        live = {name: host.ttmem("export", facts["pid"], "-f", name) for name in ("csv", "html")}
        host.ttmem("export", facts["pid"], "-o", "live.pftrace")
        assert job.finish() == 0, job.errors()
        yield SimpleNamespace(
            host=host,
            live=live,
            export=lambda *flags, **options: host.ttmem("export", "run.ttmem", *flags, **options),
            line=lambda mark: line_of(host.folder / "job.py", f"# {mark}"),
            **facts,
        )


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def check_csv(run):
    rows = rows_of(run.export("--format", "csv").stdout)
    dram = [row for row in rows if row["kind"] == "dram"]
    assert max(int(row["pool_used_bytes"]) for row in dram) == run.peak
    assert dram[-1]["pool_used_bytes"] == "0"
    assert (
        sum(row["event"] == "allocate" for row in dram) == sum(row["event"] == "free" for row in dram) >= 4024
    )
    assert [row["line"] for row in rows if row["event"] == "failure"] == [str(run.line("fails"))]
    weights = next(row for row in dram if row["line"] == str(run.line("weights")))
    assert (weights["address"], weights["used_bytes"]) == (str(run.weights), str(24 * MIB))
    assert (weights["requested_bytes"], weights["top_down"]) == (str(24 * MIB), "0")
    assert {row["top_down"] for row in rows if row["kind"] == "l1"} == {"1"}
    assert weights["function"] == "'" + SHOWN
    assert {row["kind"] for row in rows_of(run.export("-f", "csv", "--kind", "l1").stdout)} == {"l1", ""}

    live = [row for row in rows_of(run.live["csv"].stdout) if row["kind"] == "dram"]
    assert sum(int(row["used_bytes"]) for row in live) == run.left
    assert "events were recorded" in run.live["csv"].stderr


def check_folded(run):
    lines = [
        line.rpartition(" ") for line in run.export("-f", "folded", "--kind", "dram").stdout.splitlines()
    ]
    assert sum(int(size) for _, _, size in lines) == run.peak
    (frames,) = [stack.split(";") for stack, _, size in lines if int(size) == 24 * MIB]
    assert frames[:3] == [
        "DRAM on chip 0",
        f"<module> (job.py:{run.line('caller')})",
        f"{SHOWN.replace(';', ':')} (job.py:{run.line('weights')})",
    ]


def read_trace(path):
    """The trace's tracks by name, and the events of each in time order."""
    trace = Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "a field is not in the schema"
    tracks, events = {}, defaultdict(list)
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id != 0
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        else:
            assert packet.track_event.track_uuid in tracks
            events[packet.track_event.track_uuid].append(packet)
    in_order = {
        uuid: [p.track_event for p in sorted(events[uuid], key=lambda p: p.timestamp)] for uuid in tracks
    }
    return [(tracks[uuid], in_order[uuid]) for uuid in tracks]


def check_perfetto(run):
    run.export("-o", "run.pftrace")
    tracks = read_trace(run.host.folder / "run.pftrace")
    assert [track.process.pid for track, _ in tracks if track.HasField("process")] == [run.pid]
    ((counter, samples),) = [each for each in tracks if each[0].name == "DRAM on chip 0"]
    assert counter.counter.unit == CounterDescriptor.UNIT_SIZE_BYTES
    assert (max(sample.counter_value for sample in samples), samples[-1].counter_value) == (run.peak, 0)

    lanes = [events for track, events in tracks if track.name == "DRAM on chip 0: buffers"]
    for events in lanes:
        pair = [TrackEvent.TYPE_SLICE_BEGIN, TrackEvent.TYPE_SLICE_END]
        assert [event.type for event in events] == pair * (len(events) // 2)
    (weights,) = [event for events in lanes for event in events if SHOWN[:20] in event.name]
    assert {note.name: note.string_value or note.uint_value for note in weights.debug_annotations} == {
        "tensor": "[393216,32] bf16 tile",
        "address": run.weights,
        "used_bytes": 24 * MIB,
        "requested_bytes": 24 * MIB,
        "top_down": 0,
    }
    assert "DRAM failure: fragmented" in [event.name for _, events in tracks for event in events]

    (samples,) = [
        events
        for track, events in read_trace(run.host.folder / "live.pftrace")
        if track.name == "DRAM on chip 0"
    ]
    assert run.left <= max(sample.counter_value for sample in samples) <= run.peak


def check_page(run, browser):
    run.export("-o", "run.html")
    with visit(browser, (run.host.folder / "run.html").as_uri(), color_scheme="dark") as page:
        failure = page.locator(".failure").inner_text()
        assert "fragmented" in failure and f"job.py:{run.line('fails')}" in failure
        assert f"job.py:{run.line('caches')}" in page.locator(".blockers").inner_text()
        assert f"{run.peak / GIB:.2f} GiB peak" in page.locator(".pool[aria-current]").inner_text()

        page.get_by_role("link", name="Events").click()
        # After the failure, the pointer finds the highest cache that is left, and a hole above it.
        for depth, holder in ((1.5 / 23, f"job.py:{run.line('caches')}"), (0.5 / 23, "free")):
            expect(point(page, ".address-map", 0.5, 1 - depth)).to_contain_text(holder)

        page.get_by_text("As a flame graph").click()
        frame = page.locator(".flame .frame", has_text=SHOWN)
        narrow = frame.bounding_box()["width"]
        frame.dispatch_event("click")
        assert frame.bounding_box()["width"] > 100 * narrow
        assert page.locator("img").count() == 0

        background = "getComputedStyle(document.body).backgroundColor"
        dark = page.evaluate(background)
        page.get_by_text("Light / dark").click()
        assert page.evaluate(background) != dark
        page.locator(".pool", has_text="L1").click()
        expect(page.locator(".flame .frame").first).to_contain_text("L1 ·")
        assert page.locator(".timeline canvas").count() == 1

    live = run.host.script(run.live["html"].stdout, "live.html")
    with visit(browser, live.as_uri()) as page:
        assert "events were recorded" in page.locator("header").inner_text()
        assert page.locator(".address-map canvas").count() == 1


def check_progress(run):
    """The export is held up by a reader that waits, and so becomes long work."""
    terminal, stderr = pty.openpty()
    command = [TTMEM, "export", "run.ttmem", "-f", "csv"]
    with subprocess.Popen(
        command, cwd=run.host.folder, env=run.host.env, stdout=subprocess.PIPE, stderr=stderr
    ) as export:
        select.select([export.stdout], [], [])
        time.sleep(0.3)
        export.stdout.read()
    until(lambda: select.select([terminal], [], [], 0)[0])
    assert b"exporting" in os.read(terminal, 4096)

    refused = subprocess.run(
        [*command[:-1], "html"], cwd=run.host.folder, env=run.host.env, stdout=stderr, stderr=subprocess.PIPE
    )
    assert refused.returncode == 2 and b"-o FILE.html" in refused.stderr
    os.close(terminal)
    os.close(stderr)


def check_refusals(run):
    folder = run.host.folder
    before = (folder / "run.ttmem").read_bytes()
    assert "is a ttmem run file" in run.export("-f", "csv", "-o", "./run.ttmem", status=2).stderr
    assert "--format" in run.export("-o", "run.txt", status=2).stderr
    assert "No such file" in run.export("-o", "missing/run.csv", status=1).stderr
    assert (folder / "run.ttmem").read_bytes() == before

    (folder / "kept.csv").write_text("earlier")
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "sh", TTMEM]
    assert "too large" in run.host.execute(*limited, "export", "run.ttmem", "-o", "kept.csv", status=1).stderr
    assert (folder / "kept.csv").read_text() == "earlier"
    assert list(folder.glob("*.partial")) == []

    piped = run.host.execute("sh", "-c", '"$0" export run.ttmem -f csv | head -n 1', TTMEM)
    assert (piped.stdout.count("\n"), piped.stderr) == (1, "")


# Few tests with many checks: each test may land on another worker, which would have to record the run again.
def test_text_formats_and_the_trace_agree_with_the_allocator(run):
    check_csv(run)
    check_folded(run)
    check_perfetto(run)


def test_the_page_works_in_a_browser(run, host, browser):
    host.ttmem("run", "-o", "idle.ttmem", "--", "true")
    host.ttmem("export", "idle.ttmem", "-o", "idle.html")
    check_page(run, browser)
    with visit(browser, (host.folder / "idle.html").as_uri()) as page:
        assert "No device memory was allocated" in page.locator("main").inner_text()


def test_long_work_shows_progress_and_a_failed_export_loses_nothing(run):
    check_progress(run)
    check_refusals(run)
