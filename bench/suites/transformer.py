"""The demo transformer's host time per token: untracked, tracked, and with tt-metal's own counters."""

from figures import Figure
from timed_jobs import BOARDS, seconds_each


def measure(quick: bool) -> list[Figure]:
    figures = []
    for chips, board in BOARDS.items():
        trials = seconds_each(board, "tokens", 3, quick)
        slower = [(trial["tracked"] / trial["plain"] - 1) * 100 for trial in trials]
        faster = [trial["counters"] / trial["tracked"] for trial in trials]
        ceiling = [trial["counters"] / trial["plain"] for trial in trials]
        goal = 1.5 if chips == "32 chips" else None
        figures += [
            Figure(
                f"{chips}: a token, with no tracking at all", [trial["plain"] * 1e3 for trial in trials], "ms"
            ),
            Figure(f"{chips}: slower with ttmem", slower, "%", at_most=2),
            Figure(f"{chips}: speed with --no-runtime-counters over stock ttnn", faster, "x", at_least=goal),
            Figure(f"{chips}: the same with no tracker, which is its limit", ceiling, "x"),
        ]
    return figures
