"""Figures are called exact only if nothing got past the tracker, and ordinary jobs raise no doubt."""

import json
import re
import sys

import pytest
from harness import standin
from harness.host import MIB, ROOT, TRACKER, TTMEM
from harness.standin import DRAM, L1, LOCAL, Job

CHIPS_OWN = 6


def tracker_without(host, hook):
    """A copy of the tracker whose hook the loader cannot find, as if the runtime called past it."""
    exports = host.execute("nm", "-D", "--defined-only", TRACKER).stdout.split()
    names = [name.encode() for name in exports if re.search(hook, name)]
    assert names
    image = TRACKER.read_bytes()
    for name in names:  # The loader's table of names comes before the tracker's own.
        image = image.replace(name + b"\0", b"X" + name[1:] + b"\0", 1)
    copy = host.folder / TRACKER.name
    copy.write_bytes(image)
    return str(copy)


def verdict(host, pid, kind="dram"):
    """Whether any figure of this kind is called exact, and the notices."""
    status = host.json("status")
    (process,) = [process for process in status["processes"] if process["pid"] == pid]
    exact = any(chip["memory"][kind]["quality"] == "exact" for chip in process["chips"])
    return exact, " ".join(status["notices"])


def assert_doubted(host, pid, cause, kind="dram"):
    exact, notices = verdict(host, pid, kind)
    assert cause in notices
    assert not exact


def run_commands(host, commands, env=None):
    job = Job(host, env=standin.tracked() | (env or {}))
    for command in commands:
        assert "error" not in job(command)
    return job


ALLOCATE, DIFFERS = f"alloc {DRAM} 64", "the allocator's DRAM differs"
BYPASSES = {
    "initialize_impl": ([ALLOCATE], "a device was opened past"),
    "Device10initialize": (["close", "reopen-chip", f"alloc {CHIPS_OWN} 64"], "a device was opened past"),
    "close_impl|FreeListOpt5clear": ([ALLOCATE, "close", f"open {LOCAL}"], "a mesh was closed past"),
    "SubDeviceManagerC1": (["sub-device 4096", "alloc 5 64"], "a device was opened past"),
    "BankManagerC1": ([ALLOCATE], "an allocator was made past"),
    "FreeListOptC1": ([ALLOCATE], "calls its allocator past"),
    "FreeListOpt8allocate": ([ALLOCATE], "buffers are placed past"),
    "allocate_at_address": ([f"alloc-at {DRAM} 4096 64"], "buffers are placed past"),
    "FreeListOpt10deallocate": ([ALLOCATE, f"free {DRAM} 0", ALLOCATE], DIFFERS),
    "FreeListOpt5clear": ([f"alloc-at {DRAM} 4096 64", f"clear {DRAM}", ALLOCATE], DIFFERS),
}


@pytest.mark.parametrize("hook", BYPASSES)
def test_hook_that_is_never_reached(host, hook):
    commands, cause = BYPASSES[hook]
    job = run_commands(host, commands)
    assert job.process.errors() == ""
    job.process.end()
    job = run_commands(host, commands, {"LD_PRELOAD": tracker_without(host, hook)})
    assert_doubted(host, job.pid, cause, "l1" if "SubDevice" in hook else "dram")
    assert job.process.errors().count(cause) == 1


def test_unreached_request_hook_leaves_failures_unknown_and_totals_exact(host):
    job = run_commands(host, [ALLOCATE], {"LD_PRELOAD": tracker_without(host, "allocate_buffer")})
    exact, notices = verdict(host, job.pid)
    assert exact and "not tracked: failures" in notices


@pytest.mark.parametrize(
    "last",
    ["close", f"clear {DRAM}", f"free {DRAM} {MIB}", f"alloc {DRAM} {1 << 40}", "threads 400"],
    ids=["close", "clear", "its free", "refusal", "later work"],
)
def test_block_that_was_missed_late_in_a_job_is_found(host, last):
    hook = tracker_without(host, "allocate_at_address")
    job = run_commands(host, ["threads 40", f"reserve {DRAM} {MIB} 64"], {"LD_PRELOAD": hook})
    assert job.process.errors() == ""
    job(last)
    assert_doubted(host, job.pid, DIFFERS)


@pytest.mark.parametrize("variant", ["whole", "no_kernels"])  # They return their statistics in two shapes.
def test_free_of_nothing_and_a_close_with_live_buffers_raise_no_doubt(host, variant):
    job = Job(host, env=standin.tracked(variant))
    for command in (
        ALLOCATE,
        ALLOCATE,
        f"free {DRAM} 0",
        f"free {DRAM} 0",
        "close",
        f"open {LOCAL}",
        ALLOCATE,
    ):
        job(command)
    assert verdict(host, job.pid)[0]
    assert "differs" not in job.process.errors()


def test_inherited_buffers_are_no_mismatch_but_a_childs_missed_ones_are(host):
    source = f"""
        import ctypes, os
        runtime = ctypes.CDLL({str(standin.library())!r})
        runtime.standin_open((ctypes.c_uint64 * 1)(0x{LOCAL}), 1)
        inherited = [runtime.standin_allocate({DRAM}, 64) for _ in range(20)]
        if os.fork() == 0:
            for address in inherited[:10]:
                runtime.standin_free({DRAM}, address)
                runtime.standin_allocate({DRAM}, 96)
            print([os.getpid()], flush=True)
            input()
            runtime.standin_reserve({DRAM}, {MIB}, 64)
            runtime.standin_allocate({DRAM}, 96)
            print([], flush=True)
            input()
        os.wait()
        """
    env = {"LD_PRELOAD": tracker_without(host, "allocate_at_address")}
    job = host.start(sys.executable, host.script(source), env=env)
    (child,) = job.hear()
    assert (verdict(host, child)[0], job.errors()) == (True, "")
    job.resume()
    job.hear()
    assert_doubted(host, child, DIFFERS)


@pytest.mark.parametrize(
    ("command", "cause"), [("on-core 4096", "hybrid"), ("persistent 4096", "persistent L1")]
)
def test_l1_from_outside_the_pools(host, command, cause):
    job = run_commands(host, [f"alloc {L1} 1024", command, command], {"TT_METAL_ALLOCATOR_MODE_HYBRID": "1"})
    assert_doubted(host, job.pid, cause, "l1")
    assert verdict(host, job.pid, "dram")[0]
    assert job.process.errors().count(cause) == 1


@pytest.mark.parametrize(("device", "kind"), [(-1, 0), (0, 99)])
def test_refused_report_of_a_buffer(host, device, kind):
    source = f"""
        import ctypes
        report = ctypes.CDLL({str(TRACKER)!r}).ttmem_report_allocation
        report(0, ctypes.c_uint64(64), 0, ctypes.c_uint64(1))
        report({device}, ctypes.c_uint64(64), {kind}, ctypes.c_uint64(2))
        print([], flush=True)
        input()
        """
    job = host.start(sys.executable, host.script(source), env={"TT_ALLOC_TRACKING_ENABLED": "1"})
    job.hear()
    assert_doubted(host, job.pid, "refused a report")


def test_real_mesh_that_is_opened_past_the_hook(host):
    script = host.script("import kit\nheld = kit.allocator(kit.open_mesh())(128 * kit.MIB)\nkit.pause()")
    preload = f"LD_PRELOAD={tracker_without(host, 'initialize_impl')}"
    job = host.start(TTMEM, "run", "--mock", "n150", "--", "env", preload, sys.executable, script)
    assert_doubted(host, job.hear()["pid"], "a device was opened past")


def test_real_close_finds_frees_that_were_missed(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        kit.allocator(mesh)(kit.MIB)
        ttnn.close_mesh_device(mesh)
        """
    preload = f"LD_PRELOAD={tracker_without(host, 'FreeListOpt10deallocate')}"
    result = host.ttmem("run", "--mock", "n150", "--", "env", preload, sys.executable, host.script(source))
    assert f"ttmem: {DIFFERS}" in result.stderr


def test_real_l1_from_outside_the_pools(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        def core(x):
            return ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(x, 1), ttnn.CoreCoord(x, 1))])
        pipes = ttnn.experimental.create_prefetcher_pipe_space(mesh, core(2), core(3), 64 * kit.KIB, 1)
        kit.pause()
        one = ttnn.create_sharded_memory_config((64, 64), ttnn.CoreGrid(x=1, y=1), ttnn.ShardStrategy.HEIGHT)
        one.experimental_set_per_core_allocation(True)
        held = ttnn.empty((64, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, one)
        kit.pause()
        """
    job = host.start(*host.mock_job(source), env={"TT_METAL_ALLOCATOR_MODE_HYBRID": "1"})
    assert_doubted(host, job.hear()["pid"], "persistent L1", "l1")
    job.resume()
    assert_doubted(host, job.hear()["pid"], "hybrid", "l1")


ORDINARY = """
    import kit, ttnn
    for fabric in (ttnn.FabricConfig.FABRIC_1D, ttnn.FabricConfig.DISABLED):
        ttnn.set_fabric_config(fabric)
        mesh = kit.open_mesh(1, 8, l1_small_size=16 * kit.KIB, trace_region_size=kit.MIB)
        x = ttnn.empty((1, 1, 64, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        held = [x, kit.allocator(mesh)(kit.MIB, "l1")]
        if fabric == ttnn.FabricConfig.FABRIC_1D:
            held.append(ttnn.all_gather(x, dim=3))
        else:
            for part in mesh.create_submeshes(ttnn.MeshShape(1, 4)):
                held += [kit.allocator(part)(kit.MIB, kind) for kind in ("dram", "l1")]
                ttnn.deallocate(held[-1])
        ttnn.close_mesh_device(mesh)
    first = ttnn.open_device(device_id=0)
    held.append(kit.allocator(first)(kit.MIB))
    kit.pause()
    ttnn.close_device(first)
    """


@pytest.mark.parametrize("hybrid", ["0", pytest.param("1", marks=pytest.mark.full)])
def test_fabric_submeshes_and_reopening_raise_no_doubt(host, hybrid):
    job = host.start(*host.mock_job(ORDINARY, "t3000"), env={"TT_METAL_ALLOCATOR_MODE_HYBRID": hybrid})
    assert verdict(host, job.hear()["pid"])[0]
    assert job.finish() == 0
    assert not re.search("past our hooks|differs|not counted", job.errors())


@pytest.mark.full
def test_transformer_raises_no_doubt(host):
    command = [sys.executable, ROOT / "examples/transformer.py", "--tokens", 3]
    host.ttmem("run", "--mock", "n300", "-o", "job.ttmem", "--", *command)
    report = host.json("report", "job.ttmem")
    assert report["notices"] == []
    assert set(re.findall(r'"quality": "(\w+)"', json.dumps(report))) == {"exact"}
