"""Ended ledgers must not fill a small /dev/shm, such as Docker's of 64 MB."""

import json
import os
import sys
from pathlib import Path

import pytest
from harness.daemon import Daemon
from harness.host import MIB, TTMEM, until
from harness.reporter import TEST_CLIENT
from harness.users import needs_root

pytestmark = needs_root

# It measures the folder while each job runs, which is when it is fullest.
JOBS = f"""
    import json, os, subprocess, sys
    folder, count = os.environ["TTMEM_DIR"], int(sys.argv[1])
    least_free, pipes = 1.0, {{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}}
    for number in range(count):
        with subprocess.Popen(["{TEST_CLIENT}"], **pipes) as job:
            job.stdin.write(b"alloc 0 %d 0 1\\n" % ((4096 if number == count - 1 else 1) << 20))
            job.stdout.readline()
            assert json.loads(job.stdout.readline())["result"] == 0
            space = os.statvfs(folder)
            least_free = min(least_free, space.f_bavail / space.f_blocks)
    sizes = [each.stat().st_blocks * 512 for each in os.scandir(folder) if each.name.startswith("ttmem.")]
    ended_bytes = sum(sizes) - max(sizes)
    print(json.dumps({{"least_free": least_free, "ledgers": len(sizes), "ended_bytes": ended_bytes}}))
"""


def in_small_folder(host, *command, others=0, **options):
    script = f"""
        mount -t tmpfs -o size=64m none "$TTMEM_DIR"
        head -c {others} /dev/zero >"$TTMEM_DIR/other"
        exec "$@"
    """
    result = host.execute("unshare", "--mount", "sh", "-ec", script, "-", *command, **options)
    return json.loads(result.stdout)


@pytest.mark.parametrize("count", [300, pytest.param(2000, marks=pytest.mark.full)])
def test_short_jobs_in_turn_are_all_tracked(host, count):
    run = TTMEM, "run", "--budget", "dram=1G", "--json", "run.json", "--"
    seen = in_small_folder(host, *run, sys.executable, host.script(JOBS), count, status=3)
    assert seen["least_free"] >= 0.5
    assert seen["ledgers"] > 200
    report = json.loads((host.folder / "run.json").read_text())
    assert len(report["processes"]) == count
    (chip,) = report["chips"]
    assert (chip["memory"]["dram"]["peak_bytes"], chip["memory"]["dram"]["quality"]) == (4096 * MIB, "exact")


@pytest.mark.parametrize("count", [300, pytest.param(2000, marks=pytest.mark.full)])
def test_short_jobs_beside_the_daemon_are_all_recorded(host, count):
    mounted = 'mount -t tmpfs -o size=64m none "$TTMEM_DIR" && exec "$@"'
    daemon = Daemon(host, wrapper=["unshare", "--mount", "sh", "-c", mounted, "-"])
    beside = "nsenter", "--mount", "--target", daemon.pid, sys.executable, host.script(JOBS), count
    seen = json.loads(host.execute(*beside, env={"TT_ALLOC_TRACKING_ENABLED": "1"}).stdout)
    assert seen["least_free"] >= 0.5

    def all_recorded():
        history = daemon.get("/api/v1/history?limit=10000")
        return len(history["jobs"]) == count and history

    history = until(all_recorded)
    assert max(job["peak_bytes"]["dram"] for job in history["jobs"]) == 4096 * MIB
    assert history["notices"] == []
    open_files = [os.readlink(fd) for fd in Path(f"/proc/{daemon.pid}/fd").iterdir() if fd.exists()]
    assert not [name for name in open_files if name.startswith(f"{host.ledgers}/ttmem.")]


@pytest.mark.parametrize(
    ("others", "least_free", "ended_bytes"),
    [(24 * MIB, 0.5, (1 * MIB, 3 * MIB)), (30 * MIB, 0.35, (3 * MIB, 4 * MIB)), (50 * MIB, 0.1, (0, 0))],
    ids=["half stays free", "a sixteenth is kept", "none within the headroom"],
)
def test_ended_ledgers_give_way_to_other_files(host, others, least_free, ended_bytes):
    command = sys.executable, host.script(JOBS), 160  # Enough for their ledgers to pass a sixteenth.
    seen = in_small_folder(host, *command, others=others, env={"TT_ALLOC_TRACKING_ENABLED": "1"})
    assert seen["least_free"] >= least_free
    assert ended_bytes[0] <= seen["ended_bytes"] <= ended_bytes[1]
