"""Addresses with two owners, on the real runtime."""

import os
import signal
import sys

import pytest
from harness.browser import chromium, visit
from harness.daemon import Daemon
from harness.host import ROOT, TTMEM, WITH_PACKAGE, has_ended, until
from harness.oracle import assert_exact
from harness.receiver import Receiver
from harness.schema import conform
from harness.tmux import Tmux

CAPTURED = """
    from kit import *
    mesh = open_mesh(trace_region_size=MIB)
    alloc = allocator(mesh)
    x = alloc(24 * KIB)
    def step():
        hidden = ttnn.relu(x)  # temporary
        return ttnn.add(hidden, x)  # output
    step()
    trace, output = capture(mesh, step)
"""


def lines(hazards):
    return [
        (each["type"], each["kind"], each["buffer"]["site"]["line"], each["site"]["line"]) for each in hazards
    ]


@pytest.mark.parametrize(
    "seed", [1, 2, 3, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(4, 24))]
)
def test_random_workloads_agree_with_brute_force(host, seed):
    command = TTMEM, "run", "--mock", "n150", "--", sys.executable, ROOT / "tests/jobs/traced.py", seed
    said = host.start(*command, env=WITH_PACKAGE).hear()
    found = {each["buffer"]["site"]["scope"] for each in host.json("why", said["pid"])["hazards"]}
    assert sorted(found) == said["hazards"] and 0 < len(found) < said["made"] / 2
    assert_exact(host.json("status"), said["truth"], 1)


def test_tensors_of_one_helper_have_their_own_hazards(host):
    body = """
    def make():
        return alloc(12 * KIB)
    scratch = make()  # scratch
    weights = make()  # weights
    replay(mesh, trace)
    weights.cpu()
    """
    host.record(CAPTURED.replace("24 * KIB", "MIB") + body)
    hazards = host.json("why", "run.ttmem", "--stacks")["hazards"]
    read = {
        frame["line"]: each["read_afterwards"]
        for each in hazards
        for frame in each["buffer"]["site"]["stack"]
    }
    assert (read[host.line("scratch")], read[host.line("weights")]) == (False, True)
    assert len(host.json("why", "run.ttmem")["hazards"]) == 2


def test_what_is_no_hazard(host):
    source = f"""{CAPTURED}
    elsewhere = alloc(48 * KIB)  # It is larger than the hole.
    alloc(24 * KIB)  # It is freed before the replay.
    replay(mesh, trace)
    with corruptible_scope(mesh):
        scratch = alloc(24 * KIB)
    replay(mesh, trace)
    address = scratch.buffer_address()
    del scratch
    marked = alloc(24 * KIB)
    assert marked.buffer_address() == address
    from ttnn.tools.trace_allocation_tracker import acknowledge_corruptible
    acknowledge_corruptible(marked)
    replay(mesh, trace)
    del marked
    late = alloc(24 * KIB)  # late
    if "replay" in sys.argv:
        replay(mesh, trace)
    """
    assert host.record(source)["hazards"] == []
    assert lines(host.record(source, "replay")["hazards"]) == [
        ("trace_overwrite", "dram", host.line("late"), host.line("temporary"))
    ]


def test_a_tensor_under_a_captured_programs_buffers(host):
    source = f"""{CAPTURED}
    l1 = truth(mesh)["l1"]
    spare = int(sys.argv[1])
    hog = alloc((l1["largest_free_bytes_per_bank"] // 2048 - spare) * 2048 * l1["banks"], "l1")  # hog
    replay(mesh, trace)
    """
    assert lines(host.record(source, 5)["hazards"]) == [
        ("trace_overwrite", "l1", host.line("hog"), host.line("output"))
    ]
    assert host.record(source, 6)["hazards"] == []


def test_a_mesh_and_its_submesh(host):
    source = """
        from kit import *
        mesh = open_mesh(1, 2)
        shared = allocator(mesh)(GIB)  # shared
        left, right = mesh.create_submeshes(ttnn.MeshShape(1, 1))
        if "freed" in sys.argv:
            del shared
        own = [allocator(each)(MIB) for each in (left, right)]  # own
    """
    hazards = host.record(source, board="n300")["hazards"]
    assert lines(hazards) == [("mesh_overlap", "dram", host.line("own"), host.line("shared"))]
    assert (hazards[0]["count"], hazards[0]["trace"]) == (2, None)
    assert host.record(source, "freed", board="n300")["hazards"] == []


def test_hazards_are_folded_and_outlive_a_kill_with_nobody_watching(host):
    source = f"""{CAPTURED}
    pause()
    for _ in range(5000):
        late = alloc(24 * KIB)  # late
        replay(mesh, trace)
        replay(mesh, trace)
        del late
    os.kill(os.getpid(), 9)
    """
    job = host.start(*host.mock_job(source))
    pid = job.hear()["pid"]
    os.kill(job.pid, signal.SIGSTOP)
    job.resume()
    until(lambda: has_ended(pid))
    (hazard,) = conform(host.json("why"), "Failures")["hazards"]
    assert (hazard["count"], hazard["buffer"]["site"]["line"]) == (5000, host.line("late"))


def test_a_hazard_reaches_every_view(host):
    source = f"""{CAPTURED}
    pause()
    late = alloc(24 * KIB)  # late
    replay(mesh, trace)
    pause()
    """
    with Receiver() as hook:
        daemon = Daemon(host, config=f'[[alert]]\nwhen = "hazard"\nwebhook = "{hook.url}"')
        job = host.start(*host.mock_job(source, flags=["-o", "run.ttmem"]))
        pid = job.hear()["pid"]
        assert 'ttmem_hazards_total{type="trace_overwrite"} 0' in daemon.request("/metrics").text
        terminal = Tmux(host, 120, 40)
        terminal.enter(TTMEM, "top", "-r", "100")
        terminal.wait(str(pid))
        job.resume()
        job.hear()
        alert = hook.await_alert("hazard")
    assert (alert["hazard"], alert["site"]["line"]) == ("trace_overwrite", host.line("late"))
    assert 'ttmem_hazards_total{type="trace_overwrite"} 1' in daemon.request("/metrics").text
    assert daemon.status()["processes"][0]["hazard_count"] == 1
    terminal.wait("Hazard (f explains): DRAM trace_overwrite")
    assert job.finish() == 0

    both = [f"job.py:{host.line(mark)}" for mark in ("late", "temporary")]
    for text in job.errors(), host.ttmem("why").stdout, host.ttmem("report", "run.ttmem").stdout:
        assert all(place in text.split("Hazard (trace_overwrite)")[1] for place in both)
    host.ttmem("export", "run.ttmem", "-o", "run.html")
    with chromium() as browser, visit(browser, (host.folder / "run.html").as_uri()) as page:
        assert all(place in page.locator(".hazard").inner_text() for place in both)


def test_the_markers(host, mock_python):
    source = f"""{CAPTURED}
    import pytest

    @pytest.mark.no_device_hazards
    def test_overwritten():
        late = alloc(24 * KIB)
        replay(mesh, trace)

    @pytest.mark.no_device_hazards
    def test_safe():
        replay(mesh, trace)

    @pytest.mark.no_device_leaks
    def test_what_the_cache_and_a_trace_keep_is_no_leak():
        ttnn.exp(x)
        capture(mesh, lambda: ttnn.exp(x))
    """
    host.script(source, "test_model.py")
    output = mock_python("-m", "pytest", "--ttmem", "--strict-markers", "-rf", status=1).stdout
    assert "1 failed, 2 passed" in output and "FAILED test_model.py::test_overwritten" in output
    assert "shared addresses with a trace" in output and "late = alloc(24 * KIB)" in output
