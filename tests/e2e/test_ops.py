"""Launches, and the L1 margin at each."""

import csv
import io
import json
import sys

from harness.daemon import Daemon
from harness.host import KIB, TTMEM, WITH_PACKAGE
from harness.tmux import Tmux

# The largest program runs while L1 is empty, and a smaller one while it is nearly full.
TIGHT = """
    import sys, kit, ttnn
    mesh = kit.open_mesh()
    def in_l1(bytes_per_core):
        shape = 64, bytes_per_core // 2
        return ttnn.empty(shape, ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh, ttnn.L1_MEMORY_CONFIG)
    a = ttnn.empty((32, 2048), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
    ttnn.linear(a, ttnn.empty((2048, 128256), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh))  # large
    for size in 0, 1200 * kit.KIB + int(sys.argv[1]), 0:
        act = in_l1(size) if size else None  # act
        ttnn.add(a, a)  # tight
    kit.pause()
"""


def test_the_least_margin_is_exactly_what_the_job_can_still_take(host):
    margin = host.record(TIGHT, 0)["l1_margin"]
    assert (margin["op"], margin["site"]["line"]) == ("BinaryNgDeviceOperation", host.line("tight"))
    assert margin["against"]["bytes_per_bank"] == 1200 * KIB and margin["against"]["tensor"]["shape"][0] == 64
    text = host.ttmem("report", "run.ttmem").stdout
    assert f"({margin['bytes_per_core']} bytes" in text and "eadroom" not in text

    assert host.record(TIGHT, margin["bytes_per_core"])["l1_margin"]["bytes_per_core"] == 0
    (failure,) = host.record(TIGHT, margin["bytes_per_core"] + 32, status=1)["failures"]
    assert (failure["verdict"], failure["short_by_bytes_per_bank"]) == ("l1_clash", 32)


def test_ops_are_listed_sorted_filtered_drawn_and_exported(host):
    least = host.record(TIGHT, 0)["l1_margin"]
    add, linear = host.json("ops", "run.ttmem")["ops"]
    assert (add["launches"], add["l1_margin"], add["l1_bytes"]) == (3, least, 64 * 1200 * KIB)
    assert (linear["launches"], linear["l1_margin"]["against"], linear["cores"]) == (1, None, 64)
    assert host.json("ops", "run.ttmem", "--sort", "program")["ops"] == [linear, add]
    assert host.json("ops", "run.ttmem", "--filter", "Matmul")["ops"] == [linear]
    assert host.json("ops", "run.ttmem", "--min-size", "100K")["ops"] == [linear]
    live = host.json("ops", "run.ttmem", "--show", 1)["buffers"]
    assert sum(each["used_bytes"] for each in live if each["kind"] == "l1") == add["l1_bytes"]
    assert "=" in next(
        line for line in host.ttmem("ops", "run.ttmem", "--show", 1).stdout.splitlines() if "AAA" in line
    )
    assert "no row 3" in host.ttmem("ops", "run.ttmem", "--show", 3, status=1).stderr

    rows = csv.DictReader(io.StringIO(host.ttmem("export", "run.ttmem", "--format", "csv", "-o", "-").stdout))
    margins = [int(row["margin_bytes_per_core"]) for row in rows if row["event"] == "launch"]
    empty = least["bytes_per_core"] + 1200 * KIB
    assert margins == [linear["l1_margin"]["bytes_per_core"], empty, least["bytes_per_core"], empty]
    host.ttmem("export", "run.ttmem", "-o", "run.pftrace")
    assert (host.folder / "run.pftrace").read_bytes().count(b"program_bytes_per_core") == 4


def test_the_margin_is_in_the_status_the_metrics_top_and_the_events(host):
    daemon = Daemon(host)
    job = host.start(*host.mock_job(TIGHT), 0)
    pid = job.hear()["pid"]
    least = host.json("report", pid)["l1_margin"]["bytes_per_core"]
    assert host.json("status")["chips"][0]["program_buffers"]["least_margin_bytes_per_core"] == least
    lines = daemon.request("/metrics").text.splitlines()
    assert [float(line.split()[-1]) for line in lines if line.startswith("ttmem_l1_margin")] == [least]
    assert "Only the lowest buffer is known" in host.ttmem("ops", pid, "--show", 1).stdout
    terminal = Tmux(host, columns=120)
    terminal.enter(TTMEM, "top", "-r", "100")
    terminal.wait("mock n150")
    terminal.press("Enter", "Enter")
    terminal.wait("L1 margin", f"job.py:{host.line('tight')} in <module> BinaryNg")
    job.finish()
    events = map(json.loads, host.ttmem("events", pid, "--json").stdout.splitlines())
    assert min(each["margin_bytes_per_core"] for each in events if each["event"] == "launch") == least


def test_a_limit_on_the_margin_fails_closed(host):
    least = host.record(TIGHT, 0)["l1_margin"]["bytes_per_core"]
    assert "Within the L1 margin" in host.ttmem("report", "run.ttmem", "--min-l1-margin", least).stdout
    under = host.execute(*host.mock_job(TIGHT, flags=["--min-l1-margin", least + 1]), 0, status=3).stderr
    assert "Under the L1 margin" in under and f"job.py:{host.line('tight')}" in under
    assert "could not be checked" in host.ttmem("run", "--min-l1-margin", "1K", "--", "true", status=1).stderr
    host.ttmem("run", "--min-l1-margin", "lots", "--", "true", status=2)


def test_a_replay_counts_its_launches_and_meets_the_buffers_made_since(host):
    source = """
        import kit, ttmem, ttnn
        mesh = kit.open_mesh(trace_region_size=kit.MIB)
        alloc = kit.allocator(mesh)
        x = alloc(kit.MIB)
        step = lambda: [ttnn.relu(x, memory_config=ttnn.L1_MEMORY_CONFIG) for _ in range(2)]
        step()
        trace, outputs = kit.capture(mesh, step)
        margins = []
        for size in 0, 64 * kit.MIB, 0:
            late = alloc(size, "l1") if size else None  # late
            with ttmem.measure() as measured:
                kit.replay(mesh, trace)
            margins.append(measured.l1_margin_bytes_per_core)
        kit.pause(margins=margins)
    """
    job = host.start(*host.mock_job(source), env=WITH_PACKAGE)
    said = job.hear()
    free, tight, free_again = said["margins"]
    assert free == free_again == tight + 1024 * KIB
    (op,) = host.json("ops", said["pid"])["ops"]
    assert (op["launches"], op["replayed_launches"]) == (10, 6)
    margin = op["l1_margin"]
    assert (margin["bytes_per_core"], margin["replayed"]) == (tight, True)
    assert margin["against"]["site"]["line"] == host.line("late")


def test_program_buffers_are_charged_to_the_chips_and_cores_that_ran_them(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh(2, 4)
        x = ttnn.empty((64, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        ttnn.relu(ttnn.get_device_tensors(x)[5])
        kit.pause(chip=mesh.get_device_ids()[5])
    """
    said = host.start(*host.mock_job(source, "t3000")).hear()
    (op,) = host.json("ops", said["pid"])["ops"]
    assert op["logical_chips"] == [said["chip"]] and 1 <= op["cores"] <= 64
    peaks = [chip["program_buffers"]["peak_bytes_per_core"] for chip in host.json("status")["chips"]]
    assert sorted(peaks) == [0] * 7 + [op["program_bytes_per_core"]]


def test_a_marker_guards_the_margin_and_the_summary_shows_it(host):
    source = """
        import kit, pytest, ttnn
        alloc = kit.allocator(kit.open_mesh())
        pytestmark = pytest.mark.min_l1_margin("512KiB")
        def test_roomy():
            ttnn.relu(alloc(kit.MIB))
        def test_tight():
            ttnn.relu(alloc(32 * kit.MIB, "l1"))
    """
    script = host.script(source, "test_model.py")
    command = sys.executable, "-m", "pytest", "-p", "ttmem.pytest_plugin", script
    text = host.ttmem("run", "--mock", "n150", "--", *command, env=WITH_PACKAGE, status=1).stdout
    assert "1 failed, 1 passed" in text and "under the limit of 512 KiB" in text
    assert "FAILED test_model.py::test_tight" in text and "L1 MARGIN" in text
