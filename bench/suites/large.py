"""Jobs with very many sites or buffers: what they cost `report` and the daemon, and other users' queries."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from daemons import UNLIMITED, peak_megabytes
from figures import Figure
from harness.daemon import Daemon
from harness.host import BUILD, TTMEM, Host, until


@dataclass
class Costs:
    report_seconds: float
    report_megabytes: float
    daemon_megabytes: float
    longest_status_ms: float


def report(host: Host, *arguments: object) -> tuple[float, float]:
    start = time.perf_counter()
    command = host.start(TTMEM, "report", *arguments)
    assert "server.py" in command.stdout.read(), command.errors()
    _, _, usage = os.wait4(command.pid, 0)
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def live_and_die(host: Host, requests: int, buffers: int) -> tuple[float, float]:
    """The dearest of three reports: through the daemon, from the ledger, and from the history."""
    job = host.start(BUILD / "bin/large_job", requests, buffers)
    job.hear()
    costs = [report(host, job.pid)]
    leaks = host.json("leaks", job.pid)["leaks"]
    if requests > 0:
        assert [(leak["site"]["function"], leak["count"]) for leak in leaks] == [("remember", requests // 10)]
    served, host.env["TTMEM_SOCKET"] = host.env["TTMEM_SOCKET"], str(host.folder / "none")
    costs.append(report(host, job.pid))
    host.env["TTMEM_SOCKET"] = served
    job.finish()
    (past,) = until(lambda: host.json("history")["jobs"])
    for ledger in host.ledgers.glob("ttmem.*"):
        ledger.unlink()
    costs.append(report(host, past["job"]))
    return max(seconds for seconds, _ in costs), max(megabytes for _, megabytes in costs)


def costs_of(requests: int, buffers: int) -> Costs:
    with Host() as host, ThreadPoolExecutor(1) as pool:
        daemon = Daemon(host, config=f'{UNLIMITED}\n[[alert]]\nwhen = "leak"')
        story = pool.submit(live_and_die, host, requests, buffers)
        longest = 0.0
        while not story.done():
            start = time.perf_counter()
            if daemon.request("/api/v1/status").status == 200:  # The reports use up this user's share.
                longest = max(longest, 1000 * (time.perf_counter() - start))
            time.sleep(0.005)
        return Costs(*story.result(), peak_megabytes(daemon.pid), longest)


def measure(quick: bool) -> list[Figure]:
    scale = 100 if quick else 1
    figures = []
    for noun, requests, buffers in (("sites", 100_000 // scale, 100), ("buffers", 0, 1_000_000 // scale)):
        rounds = [costs_of(requests, buffers) for _ in range(1 if quick else 3)]
        tenfold = costs_of(10 * requests, 10 * buffers)
        figures.append(Figure(f"{max(requests, buffers):,} {noun}", [len(rounds)], "rounds"))
        for field, name, unit, goal in (
            ("report_seconds", "report", "s", None),
            ("report_megabytes", "its memory", "MB", 300),
            ("daemon_megabytes", "the daemon's memory", "MB", 300),
            ("longest_status_ms", "the slowest status query meanwhile", "ms", 100),
        ):
            figure = Figure(f"  {name}", [getattr(each, field) for each in rounds], unit, at_most=goal)
            ratio = getattr(tenfold, field) / figure.median
            figures += [
                figure,
                Figure("    at ten times the size", [ratio], "x", at_most=12 if goal else None),
            ]
    return figures
