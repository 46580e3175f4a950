"""Jobs on a mock board that start without the tracker."""

import os
import sys
from pathlib import Path

from harness.host import MIB, ROOT, TTMEM

BUSY = ROOT / "tests/jobs/busy.py"
BEFORE = "<before attach>"

IDLE = """
    import kit, ttnn
    mesh = kit.open_mesh(*SHAPE, l1_small_size=32 * kit.KIB, trace_region_size=8 * kit.MIB)
    alloc = kit.allocator(mesh)
    alloc(kit.GIB)
    old = [alloc(24 * kit.MIB), alloc(48 * kit.MIB), alloc(kit.MIB, "l1"), alloc(2048, "trace"), alloc(2048)]
    del old[0]
    kit.pause(truth=kit.truth(mesh), addresses=[each.buffer_address() for each in old])
    del old[0]
    new = alloc(72 * kit.MIB)  # new
    kit.pause(truth=kit.truth(mesh))
    ttnn.close_mesh_device(mesh)
    mesh = kit.open_mesh(*SHAPE)
    again = kit.allocator(mesh)(12 * kit.MIB)
    kit.pause(truth=kit.truth(mesh))
"""


def untracked(*command, board="n150", python=sys.executable, around=()):
    """The mock's own library stays preloaded. `around` is a command that runs the Python."""
    strip = ["sh", "-c", 'LD_PRELOAD=${LD_PRELOAD%%:*} exec "$@"', "-"]
    strip += ["env", "-u", "TTMEM_RUN_ID", "-u", "TT_ALLOC_TRACKING_ENABLED"]
    # The mock takes its runtime from the Python that the command names, and here that is hidden.
    (runtime,) = Path(python).parents[1].glob("lib/python*/site-packages/ttnn")
    run = ["env", f"TT_METAL_RUNTIME_ROOT={runtime}", TTMEM, "run", "--mock", board, "--"]
    return [*run, *strip, *around, python, *command]


def assert_counts(host, pid, truth, chips=1, env=None):
    """The job's ledger has the allocator's own figures, on each of its chips."""
    status = host.json("status", env=env)
    (process,) = [each for each in status["processes"] if each["pid"] == pid]
    assert process["source"] == "ledger" and status["counters"]["unknown_frees"] == 0
    assert len(process["chips"]) == chips
    for chip in process["chips"]:
        for kind, figures in truth.items():
            shown = {name: chip["memory"][kind][name] for name in figures}
            assert shown == figures, (kind, shown, figures, status["notices"])
            assert chip["memory"][kind]["quality"] == "exact", status["notices"]
    return status


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split(maxsplit=1)[1] for line in lines if line.startswith(f"{name}:"))


def descendants(pid):
    found = []
    try:
        for thread in os.listdir(f"/proc/{pid}/task"):
            for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
                found += [int(child), *descendants(child)]
    except OSError:
        pass  # It has just ended.
    return found


def start(host, source, shape=(1, 1), env=None, **options):
    job = host.start(*untracked(host.script(source.replace("SHAPE", str(shape))), **options), env=env)
    return job, job.hear()


def step(job):
    job.resume()
    return job.hear()


def complaints(job):
    """The tracker's lines. `ttmem run`, which only lends the mock here, has two of its own."""
    lines = [line for line in job.errors().splitlines() if line.startswith("ttmem: ")]
    return [line for line in lines if not line.startswith(("ttmem: a mock", "ttmem: nothing was tracked"))]


def follow_idle(host, job, said, pid, chips=1, env=None):
    status = assert_counts(host, pid, said["truth"], chips, env)
    buffers = host.json("buffers", pid, env=env)["buffers"]
    assert sorted(each["address"] for each in buffers) == sorted(said["addresses"])
    assert {(each["site"]["file"], each["tensor"], each["role"]) for each in buffers} == {
        (BEFORE, None, None)
    }

    assert_counts(host, pid, step(job)["truth"], chips, env)
    (new,) = [
        each for each in host.json("buffers", pid, env=env)["buffers"] if each["site"]["file"] != BEFORE
    ]
    assert (new["site"]["line"], new["tensor"]["shape"]) == (host.line("new"), [72 * MIB // 64, 32])
    assert_counts(host, pid, step(job)["truth"], chips, env)
    assert job.finish() == 0 and complaints(job) == []
    return status
