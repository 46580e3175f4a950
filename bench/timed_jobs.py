"""Times timed_job.py on a mock board in several modes, side by side."""

import operator
import os
import statistics
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from figures import interleave
from harness.host import TTMEM, Child, Host

MODES = ("plain", "tracked", "counters")
BOARDS = {"1 chip": "n150", "32 chips": "galaxy-wormhole"}


def counter_files() -> set[Path]:
    return set(Path("/dev/shm").glob("tt_device_*_memory"))


def one_round(job: Child) -> float:
    job.resume()
    return float(job.hear()["seconds"])


def one_trial(board: str, work: str, count: int, rounds: int, modes: Sequence[str]) -> dict[str, float]:
    before = counter_files()
    made: set[Path] = set()
    try:
        with Host() as host:
            run = [TTMEM, "run", "--mock", board, "--no-runtime-counters"]
            job_py = "--", sys.executable, Path(__file__).with_name("timed_job.py")
            flags = {"recorded": ("-o", "run.ttmem")}
            works = {"graph capture": f"captured {work}"}
            jobs = {
                mode: host.start(*run, *flags.get(mode, ()), *job_py, works.get(mode, work), count, mode)
                for mode in modes
            }
            pids = {mode: job.hear()["pid"] for mode, job in jobs.items()}  # The first round only warms up.
            for pid in pids.values():  # They take turns, and so meet the same core in the same state.
                os.sched_setaffinity(pid, {max(os.sched_getaffinity(0))})
            mapped = Path(f"/proc/{pids['counters']}/maps").read_text()
            made = {path for path in counter_files() - before if str(path) in mapped}
            ledgers = len(list(host.ledgers.glob("ttmem.*")))
            if "tt_device_" not in mapped or ledgers != len({"tracked", "recorded"} & {*modes}):
                raise RuntimeError("the jobs are not in the modes that they were asked for")
            samples = interleave(rounds, {mode: partial(one_round, job) for mode, job in jobs.items()})
            for job in jobs.values():
                job.finish()
            # The run file has the warm-up and the weights too, and the graph only one round.
            files = {"run.ttmem": rounds * count, "graph.json": count}
            sizes = {
                name: path.stat().st_size / units
                for name, units in files.items()
                if (path := host.folder / name).exists()
            }
    finally:
        for path in made:  # tt-metal never removes them, and these describe chips that do not exist.
            path.unlink(missing_ok=True)
    # A round is held against the plain one beside it, which takes out the machine's drift.
    plain = samples["plain"]
    return sizes | {
        mode: statistics.median(plain) * statistics.median(map(operator.truediv, times, plain))
        for mode, times in samples.items()
    }


def seconds_each(
    board: str, work: str, count: int, quick: bool, modes: Sequence[str] = MODES, trials: int = 15
) -> list[dict[str, float]]:
    """For each trial, the median seconds per unit of work in each mode, and the bytes of each file.

    Each trial has fresh processes, since two that run the same code differ by their layout in memory.
    """
    return [one_trial(board, work, count, 5 if quick else 60, modes) for _ in range(1 if quick else trials)]
