"""What the daemon costs, how fast it answers, and how soon it sees a death."""

import re
import statistics
import time
from pathlib import Path

from figures import Figure
from harness.daemon import Daemon
from harness.host import Host
from harness.reporter import DRAM, Reporter
from harness.sysfs import Driver

UNLIMITED = "limits.queries_per_second = 1000000"


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def cpu_percent(pid: int, seconds: float, rounds: int = 3) -> list[float]:
    samples = []
    for _ in range(rounds):
        before, start = cpu_seconds(pid), time.monotonic()
        time.sleep(seconds)
        samples.append(100 * (cpu_seconds(pid) - before) / (time.monotonic() - start))
    return samples


def peak_megabytes(pid: int) -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def cost(seconds: float) -> list[Figure]:
    with Host() as host:
        Driver(host.sysroot, "t3000")
        daemon = Daemon(host)
        idle = cpu_percent(daemon.pid, seconds)
        jobs = [Reporter(host) for _ in range(8)]
        for chip, job in enumerate(jobs):
            job("fill", chip, 4096, DRAM, 1, 1000)
        time.sleep(1)
        resting = cpu_percent(daemon.pid, seconds)
        for chip, job in enumerate(jobs):
            job.child.resume(f"churn {chip} 4096 {10**9} {100_000 // len(jobs)}")
        time.sleep(1)
        busy = cpu_percent(daemon.pid, seconds)
        return [
            Figure("CPU with 8 chips and no job", idle, "% core", at_most=0.1),
            Figure("CPU with 8 idle jobs", resting, "% core", at_most=0.1),
            Figure("CPU with 8 jobs making 100,000 events a second", busy, "% core", at_most=1),
            Figure("peak resident memory under that load", [peak_megabytes(daemon.pid)], "MB", at_most=50),
        ]


def status_p99_ms(daemon: Daemon, queries: int) -> float:
    connection = daemon.connect()
    times = []
    for _ in range(queries):
        start = time.perf_counter()
        connection.request("GET", "/api/v1/status")
        response = connection.getresponse()
        response.read()
        times.append(1000 * (time.perf_counter() - start))
        assert response.status == 200
    connection.close()
    return statistics.quantiles(times, n=100)[98]


def at_scale(buffers: int, queries: int, seconds: float) -> tuple[list[float], list[float]]:
    """The status query's p99 and the steady CPU, with 32 chips and 64 processes."""
    with Host() as host:
        Driver(host.sysroot, "galaxy")
        daemon = Daemon(host, config=UNLIMITED)
        for number in range(64):
            Reporter(host)("fill", number % 32, 4096, DRAM, 1, buffers // 64)
        chips = daemon.status()["chips"]
        assert [chip["memory"]["dram"]["used_bytes"] for chip in chips] == [buffers // 64 * 2 * 4096] * 32
        time.sleep(1)
        steady = cpu_percent(daemon.pid, seconds)
        return [status_p99_ms(daemon, queries) for _ in range(3)], steady


def death_ms(rounds: int) -> list[float]:
    """From SIGKILL until the event stream tells of it."""
    with Host() as host:
        daemon = Daemon(host, config=UNLIMITED)
        events = daemon.events()
        samples = []
        for _ in range(rounds):
            job = Reporter(host)
            job("fill", 0, 4096, DRAM, 1, 1000)
            assert daemon.status()["processes"]
            start = time.perf_counter()
            job.child.kill()
            next(data for name, data in events if name == "job_ended")
            assert not daemon.status()["processes"]
            samples.append(1000 * (time.perf_counter() - start))
        return samples


def measure(quick: bool) -> list[Figure]:
    seconds, queries, many = (0.5, 100, 64_000) if quick else (4, 1000, 1_000_000)
    _, steady_with_few = at_scale(10_000, 100, seconds)
    p99, steady = at_scale(many, queries, seconds)
    return [
        *cost(seconds),
        Figure(f"status query at p99: 32 chips, 64 processes, {many:,} buffers", p99, "ms", at_most=5),
        Figure("steady CPU with 32 chips, 64 processes, 10,000 buffers", steady_with_few, "% core"),
        Figure(f"steady CPU with 32 chips, 64 processes, {many:,} buffers", steady, "% core"),
        Figure("a killed process is gone, slowest of 20", [max(death_ms(20))], "ms", at_most=100),
    ]
