"""What tracking adds to an allocation and its free on the real runtime, beside tt-metal's own counters."""

from figures import Figure
from timed_jobs import BOARDS, seconds_each

GOALS = {"1 chip": 0.5, "32 chips": 0.05}


def measure(quick: bool) -> list[Figure]:
    figures = []
    for chips, board in BOARDS.items():
        trials = seconds_each(board, "pairs", 1000, quick)
        ours = [(trial["tracked"] - trial["plain"]) * 1e6 for trial in trials]
        theirs = [(trial["counters"] - trial["plain"]) * 1e6 for trial in trials]
        ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
        figures += [
            Figure(
                f"{chips}: allocate and free, untracked", [trial["plain"] * 1e6 for trial in trials], "us"
            ),
            Figure(f"{chips}: added by ttmem, with sites 30 frames deep", ours, "us"),
            Figure(f"{chips}: added by tt-metal's counters", theirs, "us"),
            Figure(f"{chips}: ttmem's cost over the counters'", ratios, "x", at_most=GOALS[chips]),
        ]
    return figures
