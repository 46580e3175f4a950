"""What tracking adds to a replay, with 10,000 live buffers and 50 traces."""

from figures import Figure
from timed_jobs import BOARDS, seconds_each


def measure(quick: bool) -> list[Figure]:
    trials = seconds_each(BOARDS["1 chip"], "replays", 1000, quick, trials=5)
    added = [(trial["tracked"] - trial["plain"]) * 1e6 for trial in trials]
    return [
        Figure("a replay, untracked", [trial["plain"] * 1e6 for trial in trials], "us"),
        Figure("added by ttmem", added, "us", at_most=1),
    ]
