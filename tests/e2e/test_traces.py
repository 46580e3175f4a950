"""Traces and the regions that a run needs, on the real runtime."""

import csv
import io
import json
import os
import signal
import sys

import pytest
from harness.descriptor import DESCRIPTOR
from harness.host import KIB, MIB, ROOT, TTMEM, has_ended, line_of, until
from harness.oracle import assert_exact
from harness.schema import conform
from harness.tmux import Tmux
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

KIT = ROOT / "tests/jobs/kit.py"
NET = """
    import sys
    from kit import *
    mesh = ttnn.open_device(device_id=0, trace_region_size=int(sys.argv[1]))
    a, b = (ttnn.empty((64, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh) for _ in range(2))
    def net(times):
        for _ in range(times):
            out = ttnn.matmul(ttnn.add(a, b), b)  # net
        return out
    net(1)
"""
ONCE_AND_TEN_TIMES = f"""{NET}
    traces = [capture(mesh, lambda: net(times)) for times in (1, 10)]
    pause()
"""


def sizes(host, *command, env=None):
    job = host.start(*command, host.script(ONCE_AND_TEN_TIMES), MIB, env=env)
    pid = job.hear()["pid"]
    sites = host.json("buffers", pid)["sites"]
    report = host.json("report", pid)
    (binaries,) = [site["used_bytes"] for site in sites if site["role"] == "program_cache"]
    return report, binaries, [trace["bytes"] for trace in report["traces"]]


def test_sizes_are_those_that_the_simulator_gives(host):
    unharvested = DESCRIPTOR.format(chip_id=7).replace("harvest_mask: 1", "harvest_mask: 0")
    _, *found = sizes(
        host, TTMEM, "run", "--mock", host.script(unharvested, "n150.yaml"), "--", sys.executable
    )
    assert found == [49_152, [24_576, 147_456]]


@pytest.mark.skipif("TT_METAL_SIMULATOR" not in os.environ, reason="needs Tenstorrent's simulator")
def test_on_the_simulator(host):
    env = {name: value for name, value in os.environ.items() if name.startswith("TT_")}
    report, *found = sizes(host, TTMEM, "run", "--", sys.executable, env=env)
    assert found == [49_152, [24_576, 147_456]]
    assert [chip["simulated"] for chip in report["chips"]] == [True]
    dispatch = [kernel["site"] for kernel in report["kernels"] if kernel["type"] == "dispatch"]
    assert dispatch and all("open_device" in site["source"] for site in dispatch)


@pytest.mark.parametrize(
    ("board", "rows", "columns"),
    [("n150", 1, 1), ("n300", 1, 2), ("p150", 1, 1)]
    + [
        pytest.param(*each, marks=pytest.mark.full)
        for each in [
            ("t3000", 2, 4),
            ("p100", 1, 1),
            ("p300", 1, 2),
            ("galaxy-wormhole", 8, 4),
            ("galaxy-blackhole", 8, 4),
        ]
    ],
)
def test_two_queues_and_sub_devices_keep_totals_exact(host, board, rows, columns):
    source = f"""
        from kit import *
        mesh = open_mesh({rows}, {columns}, trace_region_size=MIB, num_command_queues=2)
        alloc = allocator(mesh)
        x = alloc(MIB, "l1")
        manager = sub_devices(mesh, 64 * KIB)
        ttnn.add(x, x)
        trace, out = capture(mesh, lambda: ttnn.add(x, x))
        ttnn.wait_for_event(0, ttnn.record_event(mesh, 1))
        replay(mesh, trace)
        pause(truth=truth(mesh))
        ttnn.release_trace(mesh, trace)
        del x, out
        pause(truth=truth(mesh))
        mesh.clear_loaded_sub_device_manager()
        mesh.remove_sub_device_manager(manager)
        pause(truth=truth(mesh))
        ttnn.close_mesh_device(mesh)
    """
    job = host.start(*host.mock_job(source, board))
    per_core = []
    for _ in range(3):
        truth = job.hear()["truth"]
        assert_exact(host.json("status"), truth, rows * columns)
        per_core.append(truth["l1"]["capacity_bytes"] // truth["l1"]["banks"])
        job.resume()
    assert per_core[0] == per_core[1] == per_core[2] - 64 * KIB
    assert job.finish() == 0, job.errors()


def test_each_view_shows_the_life_of_a_trace(host):
    source = f"""{NET}
    first, second = capture(mesh, lambda: net(1)), capture(mesh, lambda: net(2))
    for _ in range(12):
        replay(mesh, first[0])
    ttnn.release_trace(mesh, second[0])
    pause()
    """
    job = host.start(*host.mock_job(source, flags=["-o", "run.ttmem"]), MIB)
    pid = job.hear()["pid"]
    events = host.start(TTMEM, "events", pid, "--json")
    terminal = Tmux(host, 120, 40)
    terminal.enter(TTMEM, "top", "-r", "100")
    terminal.wait(str(pid))
    terminal.press("Enter", "Enter")
    terminal.wait("Traces 1 live", "12 replays", "(program cache)", "(trace)")
    terminal.press("t")
    terminal.wait("ready", "released", "in capture")
    terminal.press("o")
    terminal.wait("MARGIN", f"job.py:{host.line('net')}")
    terminal.press("u")
    terminal.wait("MODULE")
    (dram,) = conform(host.json("map", pid, "--kind", "dram"), "Map")["pools"]
    assert {(each["trace"], each["site"]["line"]) for each in dram["traced"]} == {(0, host.line("net"))}
    assert "Each replay writes to these addresses" in host.ttmem("map", pid).stdout
    assert job.finish() == 0

    traces = conform(host.json("report", "run.ttmem"), "Report")["traces"]
    assert [
        (each["id"], each["launches"], each["replays"], each["state"], each["released"]) for each in traces
    ] == [
        (0, 2, 12, "ready", False),
        (1, 4, 0, "released", True),
    ]
    assert {each["site"]["line"] for each in traces} == {line_of(KIT, "# begins")}
    assert "Traces of pid" in host.ttmem("report", "run.ttmem").stdout

    life = [("trace_begin", 0), ("trace_end", 0), ("trace_begin", 1), ("trace_end", 1)]
    life += [("trace_replay", 0)] * 12 + [("trace_release", 1)]
    told = [conform(json.loads(line), "Allocation") for line in events.stdout]
    assert [(each["event"], each["trace"]) for each in told if "trace" in each] == life
    rows = list(csv.DictReader(io.StringIO(host.ttmem("export", "run.ttmem", "-f", "csv").stdout)))
    assert [(row["event"], int(row["trace"])) for row in rows if row["trace"]] == life
    assert {row["role"] for row in rows if row["event"] == "allocate"} == {"tensor", "program_cache", "trace"}
    assert ";(program cache) 49152" in host.ttmem("export", "run.ttmem", "-f", "folded").stdout
    host.ttmem("export", "run.ttmem", "-o", "run.pftrace")
    names = [
        each.track_event.name for each in Trace.FromString((host.folder / "run.pftrace").read_bytes()).packet
    ]
    assert [names.count(name) for name in ("Trace 0", "Trace 1", "Replay")] == [1, 1, 12]


def test_a_replay_is_a_sign_of_life_with_nobody_watching(host):
    source = f"""{NET}
    import time
    trace, out = capture(mesh, lambda: net(1))
    began = time.monotonic()
    pause()
    while time.monotonic() < began + 1:
        time.sleep(0.01)
    replay(mesh, trace)
    tell(replayed=True)
    os.kill(os.getpid(), 9)
    """
    job = host.start(*host.mock_job(source), MIB)
    pid = job.hear()["pid"]
    os.kill(job.pid, signal.SIGSTOP)
    job.resume()
    job.hear()
    until(lambda: has_ended(pid))
    (past,) = host.json("history")["jobs"]
    assert past["state"] == "killed" and past["ended"] - past["started"] >= 1


CAPTURES = {
    "two": "kept = [capture(mesh, lambda: net(4)) for _ in range(2)]",
    "small ones": "kept = [capture(mesh, lambda: net(1)) for _ in range(9)]",
    "a hole": """
    first, second = capture(mesh, lambda: net(6)), capture(mesh, lambda: net(1))
    ttnn.release_trace(mesh, first[0])
    third = capture(mesh, lambda: net(12))
    """,
}


@pytest.mark.parametrize("captures", CAPTURES)
def test_the_needed_trace_region_works_and_one_step_less_fails(host, captures):
    source = f"{NET}\n    {CAPTURES[captures].strip()}"
    setting = host.record(source, 4 * MIB)["settings"]["trace_region_size"]
    assert (setting["given"], setting["at_least"]) == (4 * MIB, False)
    assert host.record(source, setting["needed"])["failures"] == []
    report = host.record(source, setting["needed"] - KIB, status=1)
    (failure,) = report["failures"]
    assert failure["kind"] == "trace" and report["settings"]["trace_region_size"]["at_least"]
    assert [each["size"] for each in failure["advice"] if each["type"] == "region"] == [setting["needed"]]


def test_traces_in_dram_tell_the_region_that_they_would_need(host):
    source = f"{NET}\n    {CAPTURES['small ones']}"
    in_dram = host.record(source, 0)
    assert in_dram["settings"]["trace_region_size"] == host.record(source, MIB)["settings"][
        "trace_region_size"
    ] | {"given": 0}
    assert "trace" in {holder["role"] for holder in in_dram["peaks"][0]["holders"]}


def test_a_region_failure_speaks_of_all_live_traces(host):
    (failure,) = host.record(f"{NET}\n    {CAPTURES['two']}", 100_000, status=1)["failures"]
    assert (failure["verdict"], failure["site"]["line"]) == ("trace_region", line_of(KIT, "# ends"))
    assert [each["state"] for each in failure["traces"]] == ["ready", "failed"]
    total = sum(each["counted_bytes"] for each in failure["traces"])
    assert failure["requested_bytes_per_bank"] == total and f"of size {total}B" in failure["message"]
    assert "the live traces together" in host.ttmem("why", "run.ttmem").stdout


def test_a_trace_that_overlaps_its_own_capture(host):
    source = f"""{NET}
    def body():
        out = net(10)
        free = truth(mesh)["dram"]["largest_free_bytes_per_bank"]
        allocator(mesh)((free - int(sys.argv[2])) // 2048 * 2048 * 12)  # fills
    capture(mesh, body)
    """
    (failure,) = host.record(source, 0, 4096, status=1)["failures"]
    assert (failure["verdict"], failure["kind"], failure["count"]) == ("trace_overlap", "dram", 1)
    assert f"job.py:{host.line('fills')}" in failure["advice"][0]["text"]
    assert host.record(source, 0, 4096 + failure["short_by_bytes_per_bank"] + 2048)["failures"] == []


@pytest.mark.parametrize("flags", [[], ["--late-cache"]])
def test_the_served_model(host, flags):
    example = ROOT / "examples/serving.py"
    host.ttmem("run", "--mock", "n300", "-o", "run.ttmem", "--", sys.executable, example, *flags)
    report = host.json("report", "run.ttmem")
    assert [(each["replays"], each["released"]) for each in report["traces"]] == [(1000, True)]
    assert [each["buffer"]["site"]["function"] for each in report["hazards"]] == ["prefix_cache"] * len(flags)
    assert host.json("leaks", "run.ttmem")["leaks"] == []
