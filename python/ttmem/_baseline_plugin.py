"""The part of the pytest plug-in that is at work under --ttmem-baseline."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

import ttmem
from ttmem import _baseline, _lines
from ttmem._baseline import MARGIN, Entries, Entry, Tolerance
from ttmem._ownership import Ownership
from ttmem._profile import Measurement

SHOWN_TESTS = 10


class Baseline:
    """Under pytest-xdist the workers judge their tests, and the reports tell the controller."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.path = Path(config.option.ttmem_baseline).absolute()
        self.updates: bool = config.option.ttmem_update
        try:
            self.tolerance = Tolerance.parse(config.option.ttmem_tolerance or "0")
            self.stored = {} if self.updates and not self.path.exists() else _baseline.read(self.path)
        except FileNotFoundError:
            raise pytest.UsageError(
                f"there is no baseline {self.path}; make it with --ttmem-update"
            ) from None
        except (ValueError, OSError) as error:
            raise pytest.UsageError(f"--ttmem-baseline: {error}") from None
        if self.updates and not os.access(self.path.resolve().parent, os.W_OK):
            raise pytest.UsageError(f"--ttmem-baseline: cannot write in {self.path.resolve().parent}")
        self.ownership = Ownership()
        self.collected: set[str] = set()
        self.results: dict[
            pytest.Item, list[Any]
        ] = {}  # Until their reports, in the types that xdist can send.
        self.measured: Entries = {}  # Of the tests that passed.
        self.without_memory: set[str] = set()
        self.without_margin: list[tuple[str, str]] = []

    def name_of(self, item: pytest.Item) -> str:
        """From the baseline's folder, since pytest's own root changes with its arguments."""
        file = os.path.relpath(getattr(item, "path", None) or item.fspath, self.path.parent)
        name = _lines.printable(f"{file}::{item.nodeid.partition('::')[2]}")
        return name if name[0].isalnum() or name[0] in "._" else f"./{name}"

    def judge(self, item: pytest.Item, measurement: Measurement) -> tuple[str, list[str]]:
        """Why the test fails, if it does, and the lines to blame.

        A figure must not depend on the tests that ran before. L1 that they have left would lower the
        margin, so then it has none.
        """
        peaks = self.ownership.peaks_of(item, measurement)
        if peaks is None:
            self.results[item] = [self.name_of(item)]
            return "", []
        figures, board, lines = dict(peaks.sizes), peaks.board, peaks.lines
        margin, crowded = (
            measurement.l1_margin_bytes_per_core,
            not self.ownership.has_l1_to_itself(item, measurement),
        )
        if margin is not None and not crowded:
            figures[MARGIN] = margin
        entry = _baseline.make_entry(figures, lines)
        self.results[item] = [
            self.name_of(item),
            board,
            figures,
            [[*key, *own] for key, own in entry.holders.items()],
            margin is not None and crowded,
        ]
        stored = self.stored.get((self.name_of(item), board))
        if self.updates or stored is None or not (worse := self.tolerance.worse(stored.figures, figures)):
            return "", []
        changes = "; ".join(_baseline.change(name, stored, figures) for name in worse)
        blamed = _baseline.lines_that_grew(stored, lines, worse)
        return f"beyond the baseline on {board}: {changes}", blamed + (
            _lines.tightest(figures[MARGIN]) if MARGIN in worse else []
        )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.collected.add(self.name_of(item))
        self.ownership.note_test(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self.ownership.imported is None and ttmem.is_enabled():
            with ttmem.measure() as now:
                pass
            self.ownership.imported = Counter(
                {kind: each.start_bytes for kind, each in now.by_kind().items()}
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        self.ownership.within_test.clear()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, None]:
        if not ttmem.is_enabled():
            yield
            return
        with ttmem.measure() as setup:
            yield
        with contextlib.suppress(ttmem.Error):  # Its tests then meet the same error, and say so.
            self.ownership.note_fixture(fixturedef, setup)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if (result := self.results.pop(item, None)) and report.passed:
            report.ttmem_baseline = result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        match getattr(report, "ttmem_baseline", None):
            case [test]:
                self.without_memory.add(test)
            case [test, board, figures, holders, crowded]:
                self.without_margin += [(test, board)] * crowded
                self.measured[test, board] = Entry(
                    figures, {(kind, name): (size, tensors) for kind, name, size, tensors in holders}
                )

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.collected.update(getattr(node, "workeroutput", {}).get("ttmem_collected", ()))

    def pytest_sessionfinish(self) -> None:
        if (output := getattr(self.config, "workeroutput", None)) is not None:
            output["ttmem_collected"] = sorted(self.collected)
        elif self.updates and not self.config.option.collectonly:
            gone = self._gone()
            _baseline.write(
                self.path,
                {key: entry for key, entry in self.stored.items() if key not in gone} | self.measured,
            )

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        news = {
            "new": [key for key in sorted(self.measured) if key not in self.stored],
            "gone": sorted(self._gone()),
            "margin not judged, since earlier tests left L1 in use": sorted(self.without_margin),
        }
        rows = {word: [f"{word}: {test} on {board}" for test, board in keys] for word, keys in news.items()}
        for (test, board), entry in sorted(self.measured.items()):
            stored = self.stored.get((test, board), entry)
            for word, names in (
                ("lower", self.tolerance.worse(entry.figures, stored.figures)),
                ("higher", self.tolerance.worse(stored.figures, entry.figures)),
            ):
                if changes := "; ".join(_baseline.change(name, stored, entry.figures) for name in names):
                    rows.setdefault(word, []).append(f"{word}: {test} on {board}: {changes}")
        terminalreporter.section("device memory baseline")
        for texts in rows.values():
            shown = texts if terminalreporter.verbosity > 0 else texts[:SHOWN_TESTS]
            for text in shown:
                terminalreporter.line(text)
            if len(shown) < len(texts):
                terminalreporter.line(f"and {len(texts) - len(shown)} more like that; -v shows all")
        held = sum(key in self.stored for key in self.measured)
        if self.updates:
            terminalreporter.line(f"wrote {len(self.measured)} of the tests in {self.path}")
        else:
            terminalreporter.line(
                f"{held} kept to {self.path}"
                + "; --ttmem-update stores what has changed"
                * any(rows.get(word) for word in ("new", "gone", "lower", "higher"))
            )

    def _gone(self) -> set[tuple[str, str]]:
        """A test that was not selected is not gone."""
        folder = self.path.parent
        picked = {
            os.path.relpath(word.partition("::")[0], folder) for word in self.config.args if "::" in word
        }
        whole = {test.partition("::")[0] for test in self.collected} - picked
        if getattr(self.config.option, "lf", False):
            whole = set()
        boards = {board for _, board in self.measured}

        def is_gone(test: str, board: str) -> bool:
            file = test.partition("::")[0]
            vanished = not (folder / file).exists() or (file in whole and test not in self.collected)
            return vanished or (test in self.without_memory and board in boards)

        return {key for key in self.stored if is_gone(*key)}
