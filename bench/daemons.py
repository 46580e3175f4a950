"""What the suites that run a daemon share."""

import re
import time
from collections.abc import Callable
from pathlib import Path

UNLIMITED = "limits.queries_per_second = 1000000"
SETTLING_SECONDS = 5  # The daemon samples less often once nothing has moved for four.


def cpu_seconds(pid: int, threads: str = "") -> float:
    """Of the threads whose names begin with `threads`."""
    tasks = [
        task
        for task in Path(f"/proc/{pid}/task").iterdir()
        if (task / "comm").read_text().startswith(threads)
    ]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def cpu_percent(
    pid: int, seconds: float, begin: Callable[[], object] = lambda: None, threads: str = ""
) -> list[float]:
    samples = []
    for _ in range(3):
        before, start = cpu_seconds(pid, threads), time.monotonic()
        begin()
        time.sleep(seconds)
        samples.append(100 * (cpu_seconds(pid, threads) - before) / (time.monotonic() - start))
    return samples


def peak_megabytes(pid: int) -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6
