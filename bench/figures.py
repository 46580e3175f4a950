"""What a suite in suites/ returns from its `measure(quick: bool) -> list[Figure]`, and how it measures."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass


@dataclass
class Figure:
    name: str
    samples: Sequence[float]
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and self.median > self.at_most
        return too_high or (self.at_least is not None and self.median < self.at_least)


def interleave(rounds: int, cases: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """Measures the cases in turn, so that a change in the machine's speed falls on all alike."""
    samples: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, case in cases.items():
            samples[name].append(case())
    return samples
