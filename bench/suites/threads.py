"""Eight threads that allocate, label and free in one pool, beside one thread and beside one shard."""

import os

from figures import Figure, interleave
from harness.host import BUILD, Host

THREADS = 8


def measure(quick: bool) -> list[Figure]:
    events, rounds = (300_000, 2) if quick else (6_000_000, 9)
    cores = min(THREADS, len(os.sched_getaffinity(0)))
    with Host() as host:

        def rate(program: str, threads: int) -> float:
            return float(host.execute(BUILD / "bin" / program, "threads", events, threads).stdout)

        rates = interleave(
            rounds,
            {
                "alone": lambda: rate("ledger_bench", 1),
                "sharded": lambda: rate("ledger_bench", THREADS),
                "one shard": lambda: rate("ledger_bench_one_shard", THREADS),
            },
        )

    def efficiency(case: str) -> list[float]:
        return [
            100 * together / (alone * cores)
            for together, alone in zip(rates[case], rates["alone"], strict=True)
        ]

    return [
        Figure("ledger events, one thread", rates["alone"], "M/s"),
        Figure(f"{THREADS} threads on {cores} cores", rates["sharded"], "M/s"),
        Figure("  efficiency", efficiency("sharded"), "%", at_least=50),
        Figure("  efficiency with one shard", efficiency("one shard"), "%"),
    ]
