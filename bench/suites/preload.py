"""What preloading the tracker adds to the start of a process that never loads tt-metal."""

import os
import statistics
import time

from figures import Figure, interleave
from harness.host import TRACKER


def start_ms(env: dict[str, str], starts: int) -> float:
    times = []
    for _ in range(starts):
        began = time.perf_counter()
        os.waitpid(os.posix_spawn("/bin/true", ["true"], env), 0)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1e3


def measure(quick: bool) -> list[Figure]:
    starts = 20
    samples = interleave(
        3 if quick else 151,
        {
            "plain": lambda: start_ms({}, starts),
            "preloaded": lambda: start_ms({"LD_PRELOAD": str(TRACKER)}, starts),
        },
    )
    added = [preloaded - plain for plain, preloaded in zip(*samples.values(), strict=True)]
    return [
        Figure("start of a process", samples["plain"], "ms"),
        Figure("added by the preloaded tracker", added, "ms", at_most=0.3),
    ]
