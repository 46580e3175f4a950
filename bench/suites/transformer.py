"""The demo transformer's host time per token: untracked, tracked, recorded, and under ttnn's own tools."""

from figures import Figure
from timed_jobs import BOARDS, MODES, seconds_each


def figures_of(chips: str, trials: list[dict[str, float]], captured: dict[str, float]) -> list[Figure]:
    def slower(mode: str) -> list[float]:
        return [(trial[mode] / trial["plain"] - 1) * 100 for trial in trials]

    def ratio(of: str, to: str, scale: float = 1) -> list[float]:
        return [scale * trial[of] / trial[to] for trial in trials]

    return [
        Figure(
            f"{chips}: a token, with no tracking at all", [trial["plain"] * 1e3 for trial in trials], "ms"
        ),
        Figure("  slower with ttmem", slower("tracked"), "%", at_most=4),
        Figure("  recorded by run -o", slower("recorded"), "%", at_most=8),
        Figure(
            "  under ttnn's graph capture", [(captured["graph capture"] / captured["plain"] - 1) * 100], "%"
        ),
        Figure("  the run file, for each token", [trial["run.ttmem"] / 1e3 for trial in trials], "KB"),
        Figure(
            "  graph capture's file over that",
            [captured["graph.json"] / trial["run.ttmem"] for trial in trials],
            "x",
            at_least=50,
        ),
        Figure("  speed with --no-runtime-counters over stock ttnn", ratio("counters", "tracked"), "x"),
        Figure(
            "  the share of its limit, which no tracker has", ratio("plain", "tracked", 100), "%", at_least=95
        ),
    ]


def measure(quick: bool) -> list[Figure]:
    figures = []
    for chips, board in BOARDS.items():
        trials = seconds_each(board, "tokens", 3, quick, (*MODES, "recorded"), trials=5)
        # Graph capture takes tens of times as long, which a few rounds are enough to show.
        (captured,) = seconds_each(board, "tokens", 3, True, (*MODES, "graph capture"))
        figures += figures_of(chips, trials, captured)
    return figures
