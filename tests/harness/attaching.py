"""Jobs on a mock board that start without the tracker."""

import os
import sys
from pathlib import Path

from harness.host import ROOT, TTMEM

BUSY = ROOT / "tests/jobs/busy.py"
BEFORE = "<before attach>"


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
