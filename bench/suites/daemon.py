"""What the daemon costs, how fast it answers, and how soon it sees a death."""

import statistics
import time

from daemons import SETTLING_SECONDS, UNLIMITED, cpu_percent, peak_megabytes
from figures import Figure
from harness.daemon import Daemon
from harness.host import BUILD, Child, Host
from harness.sysfs import Driver

RATE = 100_000
BURST = 600_000  # The most events in a second that it promises to follow.
SCRATCH = 16  # The short-lived buffers that a job holds once it has been busy.


def start_jobs(host: Host, count: int, chips: int, buffers: int) -> list[Child]:
    jobs = [host.start(BUILD / "bin/daemon_job", number % chips, buffers // count) for number in range(count)]
    for job in jobs:
        job.hear()
    return jobs


def keep_busy(jobs: list[Child]) -> None:
    for job in jobs:
        job.resume(f"{10**9} {RATE // len(jobs)}")
    time.sleep(1)


def cost(seconds: float) -> list[Figure]:
    with Host() as host:
        Driver(host.sysroot, "t3000")
        daemon = Daemon(host)
        time.sleep(SETTLING_SECONDS)
        idle = cpu_percent(daemon.pid, seconds)
        jobs = start_jobs(host, 8, 8, 8000)
        time.sleep(SETTLING_SECONDS)
        resting = cpu_percent(daemon.pid, seconds)
        jobs[0].resume(f"{2 * BURST} {BURST}")
        jobs[0].hear()
        time.sleep(2)
        keep_busy(jobs)
        busy = cpu_percent(daemon.pid, seconds)
        asked = cpu_percent(daemon.pid, seconds, lambda: daemon.request("/metrics"))
        missed = daemon.status()["counters"]["events_missed"]
        return [
            Figure("CPU with 8 chips and no job", idle, "% core", at_most=0.3),
            Figure("CPU with 8 idle jobs", resting, "% core", at_most=0.3),
            Figure("CPU with 8 jobs making 100,000 events a second", busy, "% core", at_most=1),
            Figure(f"  with a scrape every {seconds} s", asked, "% core"),
            Figure("peak resident memory under that load", [peak_megabytes(daemon.pid)], "MB", at_most=50),
            Figure("events missed, with a burst of 600,000 a second from rest", [missed], "", at_most=0),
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
        time.sleep(times[-1] / 1000)  # The daemon gives no user more than half of its time.
    connection.close()
    return statistics.quantiles(times, n=100)[98]


def at_scale(buffers: int, queries: int, seconds: float) -> dict[str, list[float]]:
    """With 32 chips and 64 processes: the status query's p99, and when all are busy, that and the CPU."""
    with Host() as host:
        Driver(host.sysroot, "galaxy")
        daemon = Daemon(host, config=UNLIMITED)
        jobs = start_jobs(host, 64, 32, buffers)
        for job in jobs:
            job.resume(f"{int((3 * seconds + 3) * RATE / len(jobs))} {RATE // len(jobs)}")
        time.sleep(2)
        steady = cpu_percent(daemon.pid, seconds)
        for job in jobs:
            job.hear()
        chips = daemon.status()["chips"]
        assert [chip["memory"]["dram"]["used_bytes"] for chip in chips] == [
            (buffers // 64 + SCRATCH) * 2 * 4096
        ] * 32
        p99 = [status_p99_ms(daemon, queries) for _ in range(3)]
        keep_busy(jobs)
        asked = cpu_percent(daemon.pid, seconds)
        busy_p99 = [status_p99_ms(daemon, queries // 4) for _ in range(3)]
        return {"p99": p99, "busy p99": busy_p99, "steady": steady, "asked": asked}


def death_ms(rounds: int) -> list[float]:
    """From SIGKILL until the event stream tells of it."""
    with Host() as host:
        daemon = Daemon(host, config=UNLIMITED)
        events = daemon.events()
        samples = []
        for _ in range(rounds):
            (job,) = start_jobs(host, 1, 1, 1000)
            assert daemon.status()["processes"]
            start = time.perf_counter()
            job.kill()
            next(data for name, data in events if name == "job_ended")
            assert not daemon.status()["processes"]
            samples.append(1000 * (time.perf_counter() - start))
        return samples


def measure(quick: bool) -> list[Figure]:
    seconds, queries, many = (0.5, 100, 64_000) if quick else (4, 1000, 1_000_000)
    small, large = at_scale(10_000, queries, seconds), at_scale(many, queries, seconds)

    def growth(figure: str, goal: float | None = None) -> Figure:
        ratios = [sample / statistics.median(small[figure]) for sample in large[figure]]
        return Figure("  over that with 10,000 buffers", ratios, "x", at_most=goal)

    scale = f"32 chips, 64 processes, {many:,} buffers"
    return [
        *cost(seconds),
        Figure(f"status query at p99: {scale}", large["p99"], "ms", at_most=10),
        Figure("the same while they make 100,000 events a second", large["busy p99"], "ms"),
        growth("busy p99", many / 10_000),
        Figure("steady CPU then", large["steady"], "% core"),
        growth("steady", 1.1),
        Figure("CPU in the seconds after a query", large["asked"], "% core"),
        growth("asked"),
        Figure("a killed process is gone, slowest of 20", [max(death_ms(20))], "ms", at_most=100),
    ]
