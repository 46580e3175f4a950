"""What a test answers for: its own fixtures and the imported modules, but not what other tests left."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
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
class _Stage:
    """A test, or the set-up of a fixture."""

    function: Function
    risen: Counter[str]
    kept: Counter[str]
    board: str = ""
    lines: Sequence[Line] = ()  # At its peaks, whoever made them.


def _stage(function: Callable[..., object] | None, measurement: Measurement) -> _Stage:
    kinds = measurement.by_kind().items()
    risen = Counter({kind: each.risen_bytes for kind, each in kinds})
    return _Stage(_function(function), risen, Counter({kind: each.kept_bytes for kind, each in kinds}))


def _with_lines(stage: _Stage) -> _Stage:
    board, lines = _lines.at_measured_peak("--stacks")
    return replace(stage, board=board, lines=lines)


def _definitions(item: Any) -> Iterator[Any]:
    """The test's fixtures, in the order of their set-up were it run alone. Only pytest's insides tell."""
    request = getattr(item, "_request", None)
    for name, active in request._fixture_defs.items() if request else ():
        chain = [active]
        for outer in reversed(item._fixtureinfo.name2fixturedefs.get(name, ())[:-1]):
            if name in getattr(chain[0], "argnames", ()):  # It takes the one that it overrides.
                chain.insert(0, outer)
        yield from chain


class Ownership:
    def __init__(self) -> None:
        self.imported: Counter[str] | None = None  # What the test modules allocated as they were imported.
        self.fixtures: dict[object, _Stage] = {}  # By their definitions, since several may have one name.
        self.within_test: set[object] = (
            set()
        )  # Those that the test's body set up, so that its own peak has them.
        self.functions: set[Function] = set()  # Of all tests and fixtures.

    def note_test(self, item: Any) -> None:
        self.functions.add(_function(getattr(item, "function", None)))

    def note_fixture(self, definition: Any, setup: Measurement) -> None:
        stage = _stage(definition.func, setup)
        self.functions.add(stage.function)
        self.within_test.add(definition)
        # Unless it held more for a while than it kept, the test's own peak is as high.
        self.fixtures[definition] = _with_lines(stage) if stage.risen - stage.kept else stage

    def peaks_of(self, item: Any, measurement: Measurement) -> Peaks | None:
        """The highest of the test and of each of its fixtures. None if it has no device memory."""
        fixtures, test = self._set_up_before(item), _stage(getattr(item, "function", None), measurement)
        if not self._held(fixtures) and not any(+each.risen for each in (test, *fixtures)):
            return None
        stages = [*fixtures, _with_lines(test)]
        levels = [(self._held(stages[:at]) + each.risen, each) for at, each in enumerate(stages)]
        own = {
            test.function,
            *(self.fixtures[each].function for each in _definitions(item) if each in self.fixtures),
        }
        sizes, lines = Counter[str](), list[Line]()
        for kind in measurement.by_kind():
            level, stage = max(reversed(levels), key=lambda each: each[0][kind])
            if level[kind]:
                sizes[kind] = level[kind]
                lines += filter(None, (self._if_own(line, own) for line in stage.lines if line.kind == kind))
        boards = (each.board for each in reversed(stages) if each.board not in ("", "unknown"))
        return Peaks(sizes, next(boards, "unknown"), lines)

    def has_l1_to_itself(self, item: Any, measurement: Measurement) -> bool:
        return measurement.l1.start_bytes <= self._held(self._set_up_before(item))["l1"]

    def _set_up_before(self, item: Any) -> list[_Stage]:
        return [
            self.fixtures[each]
            for each in _definitions(item)
            if each in self.fixtures and each not in self.within_test
        ]

    def _held(self, fixtures: list[_Stage]) -> Counter[str]:
        return sum((each.kept for each in fixtures), +(self.imported or Counter[str]()))

    def _if_own(self, line: Line, own: set[Function]) -> Line | None:
        """It is named past the helpers that only return it, whatever else is live."""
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
