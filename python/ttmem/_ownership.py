"""What a test answers for: its own fixtures and the imported modules, but nothing that other tests have left."""

import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ttmem import _lines
from ttmem._lines import Line
from ttmem._profile import Measurement

Function = tuple[str, str]  # Its file and its name.


def _function(function: Callable[..., object] | None) -> Function:
    code = getattr(function and inspect.unwrap(function), "__code__", None)
    return (code.co_filename, code.co_name) if code else ("", "")


@dataclass(frozen=True)
class Peaks:
    sizes: Counter[str]  # By kind.
    board: str
    lines: list[Line]


@dataclass(frozen=True)
class _Fixture:
    function: Function
    needs: set[str]  # The fixtures that it takes, directly or not.
    kept: Counter[str]
    peaks: Peaks | None  # If it held more at some moment than it kept.


class Ownership:
    def __init__(self) -> None:
        self.imported: Counter[str] | None = None  # What the test modules allocated as they were imported.
        self.fixtures: dict[str, _Fixture] = {}
        self.functions: set[Function] = set()  # Of all tests and fixtures.

    def note_test(self, item: Any) -> None:
        self.functions.add(_function(getattr(item, "function", None)))

    def note_fixture(self, definition: Any, setup: Measurement) -> None:
        function = _function(definition.func)
        self.functions.add(function)
        needs = set(definition.argnames)
        needs |= {further for each in self._named(needs) for further in each.needs}
        kinds = setup.by_kind()
        kept = Counter({kind: each.kept_bytes for kind, each in kinds.items()})
        passing = any(each.risen_bytes > each.kept_bytes for each in kinds.values())
        peaks = self._peaks(function, needs, setup) if passing else None
        self.fixtures[definition.argname] = _Fixture(function, needs, kept, peaks)

    def peaks_of(self, item: Any, measurement: Measurement) -> Peaks | None:
        """The highest of the test and of each of its fixtures. None if it has no device memory."""
        needs = set(getattr(item, "fixturenames", ()))
        own = self._peaks(_function(getattr(item, "function", None)), needs, measurement)
        stages = [each for each in (own, *(each.peaks for each in self._named(needs))) if each]
        if not stages:
            return None
        highest = {
            kind: max(stages, key=lambda each: each.sizes[kind])
            for kind in measurement.by_kind()
            if any(each.sizes[kind] for each in stages)
        }
        return Peaks(
            Counter({kind: stage.sizes[kind] for kind, stage in highest.items()}),
            stages[0].board,
            [line for kind, stage in highest.items() for line in stage.lines if line.kind == kind],
        )

    def has_l1_to_itself(self, item: Any, measurement: Measurement) -> bool:
        return measurement.l1.start_bytes <= self._held(set(getattr(item, "fixturenames", ())))["l1"]

    def _named(self, names: set[str]) -> list[_Fixture]:
        return [self.fixtures[name] for name in sorted(names) if name in self.fixtures]

    def _held(self, needs: set[str]) -> Counter[str]:
        return sum((each.kept for each in self._named(needs)), self.imported or Counter[str]())

    def _peaks(self, function: Function, needs: set[str], measurement: Measurement) -> Peaks | None:
        risen = Counter({kind: each.risen_bytes for kind, each in measurement.by_kind().items()})
        if not (sizes := self._held(needs) + risen):
            return None
        own = {function, *(each.function for each in self._named(needs))}
        board, lines = _lines.at_measured_peak("--stacks")
        return Peaks(sizes, board, [each for line in lines if (each := self._if_own(line, own))])

    def _if_own(self, line: Line, own: set[Function]) -> Line | None:
        """It is named past the helpers that only return it, a rule that does not depend on what else is live."""
        frames = [frame for frame in line.site["stack"] if not frame["runtime"]]
        known = [at for at, each in enumerate(frames) if (each["file"], each["function"]) in self.functions]
        if line.site.get("qualifier") == "program cache":
            return None
        if not known:
            return line
        root = frames[known[-1]]
        if (root["file"], root["function"]) not in own:
            return None
        callers = (each for each in frames[: known[-1]] if not (each["source"] or "").startswith("return "))
        return replace(line, site=line.site | next(callers, root))
