"""The demo transformer's host time per token: untracked, tracked, and with tt-metal's own counters."""

from figures import Figure
from timed_jobs import BOARDS, MODES, seconds_each


def measure(quick: bool) -> list[Figure]:
    figures = []
    for chips, board in BOARDS.items():
        trials = seconds_each(board, "tokens", 3, quick, (*MODES, "no sites", "off"))
        slower = {mode: [(trial[mode] / trial["plain"] - 1) * 100 for trial in trials] for mode in trials[0]}
        faster = [trial["counters"] / trial["tracked"] for trial in trials]
        ceiling = [trial["counters"] / trial["plain"] for trial in trials]
        share = [100 * trial["plain"] / trial["tracked"] for trial in trials]
        figures += [
            Figure(
                f"{chips}: a token, with no tracking at all", [trial["plain"] * 1e3 for trial in trials], "ms"
            ),
            Figure(f"{chips}: slower with ttmem", slower["tracked"], "%", at_most=2),
            Figure("  with TTMEM_SITES=0", slower["no sites"], "%"),
            Figure("  with hooks that only pass each call on", slower["off"], "%"),
            Figure(f"{chips}: speed with --no-runtime-counters over stock ttnn", faster, "x"),
            Figure(f"{chips}: the same with no tracker, which is its limit", ceiling, "x"),
            Figure("  the share of that limit that it reaches", share, "%", at_least=95),
        ]
    return figures
