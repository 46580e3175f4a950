"""What it costs to read jobs that have no tracker: the first look, the daemon, and the job."""

import resource
import time

from daemons import SETTLING_SECONDS, cpu_percent
from figures import Figure, interleave
from harness.daemon import Daemon
from harness.host import Child, Host
from harness.pythons import python_with_jax
from harness.untracked import Boards, start_jax, start_untracked

# Each line that it is sent gives the seconds for which it allocates without pause, or "stir".
JOB = """
    import os, sys, time, kit
    rows, columns, buffers, heap = map(int, sys.argv[1:])
    alloc = kit.allocator(kit.open_mesh(rows, columns))
    held = [alloc(kit.MIB) for _ in range(buffers)]
    ballast = [b"x" * 65536 + bytes([n % 256]) for n in range(heap * 16384)]
    pair_nanos = None
    while (line := kit.pause(pair_nanos=pair_nanos)).strip() != "stir":
        start, pairs = time.perf_counter(), 0
        while time.perf_counter() < start + float(line):
            for _ in range(100):
                alloc(kit.MIB)
            pairs += 100
        pair_nanos = (time.perf_counter() - start) * 1e9 / pairs
    for step in range(10**9):
        held[step % buffers] = alloc(kit.MIB * (1 + step % 7))
        time.sleep(0.05)
"""
JAX = """
    import json, os, sys, jax, numpy
    ones = jax.device_put(numpy.ones((1024, 1024), numpy.float32))
    held = (ones + ones).block_until_ready()  # An array reaches the chip only when an op needs it.
    print(json.dumps({"pid": os.getpid()}), flush=True)
    sys.stdin.readline()
"""


def command_milliseconds(host: Host, pid: int) -> float:
    """The whole of `ttmem buffers`, its own start included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert host.json("buffers", pid)["buffers"]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def first_looks(quick: bool) -> list[Figure]:
    def case(name: str, host: Host, job: Child) -> Figure:
        pid = job.hear()["pid"]
        samples = [command_milliseconds(host, pid) for _ in range(5)]
        job.end()
        return Figure(name, samples, "ms CPU", at_most=150)

    heap = 1 if quick else 4
    with Host() as host:
        figures = [
            case("first look", host, start_untracked(host, JOB, 1, 1, 1000, 0)),
            case(f"  with a heap of {heap} GiB", host, start_untracked(host, JOB, 1, 1, 1000, heap)),
            case("  on 32 chips", host, start_untracked(host, JOB, 8, 4, 1000, 0, board="galaxy-wormhole")),
        ]
        for library in ("libjemalloc.so.2", "libtcmalloc_minimal.so.4"):
            job = start_untracked(host, JOB, 1, 1, 1000, 0, env={"PRELOAD": library})
            figures.append(case(f"  with {library.partition('.')[0]}", host, job))
        if not quick:
            figures.append(case("  at the JAX plug-in", host, start_jax(host, JAX, python_with_jax())))
        return figures


def daemon_cost(seconds: float) -> list[Figure]:
    with Host() as host:
        jobs, boards = [start_untracked(host, JOB, 1, 1, 1000, 0) for _ in range(8)], Boards(host)
        for job in jobs:
            boards.add(job.hear()["pid"])
        daemon = Daemon(host)
        time.sleep(SETTLING_SECONDS)
        resting = cpu_percent(daemon.pid, seconds)
        for job in jobs:
            job.resume("stir")
        time.sleep(SETTLING_SECONDS)
        changing = cpu_percent(daemon.pid, seconds)
        reading = cpu_percent(daemon.pid, seconds, threads="ttmem-read")
        assert [each["source"] for each in daemon.status()["processes"]] == 8 * ["allocator"]
        return [
            Figure("daemon with 8 jobs of 1,000 buffers at rest", resting, "% core", at_most=0.3),
            Figure("  when each has changed at every look", changing, "% core", at_most=0.3),
            Figure("    of which the reading", reading, "% core"),
        ]


def job_cost(rounds: int) -> list[Figure]:
    with Host() as host:
        job = start_untracked(host, JOB, 1, 1, 1000, 0)
        pid = job.hear()["pid"]
        (device,) = Boards(host).add(pid)
        daemon = Daemon(host)

        def pair_nanos(read: bool) -> float:
            device.hold(*[pid] * read)
            while bool(daemon.status()["processes"]) != read:
                time.sleep(0.1)
            job.resume("2")
            return float(job.hear()["pair_nanos"])

        times = interleave(rounds, {"alone": lambda: pair_nanos(False), "read": lambda: pair_nanos(True)})
        slower = [100 * (read / alone - 1) for alone, read in zip(times["alone"], times["read"], strict=True)]
        return [Figure("slowing of a job that allocates without pause", slower, "%", at_most=1)]


def measure(quick: bool) -> list[Figure]:
    return first_looks(quick) + daemon_cost(4 if quick else 12) + job_cost(3 if quick else 11)
