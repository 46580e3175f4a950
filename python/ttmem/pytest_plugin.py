"""Measures each test's device memory, enforces limits, and explains a test that runs out."""

# pytest loads this module in every run, whatever its version, and older ones lack some of the types.
from __future__ import annotations

import contextlib
import gc
import time
from collections.abc import Generator
from dataclasses import replace

import pytest

import ttmem
from ttmem import _lines
from ttmem._baseline_plugin import Baseline
from ttmem._guard import Guard, Verdict
from ttmem._profile import KINDS
from ttmem._sizes import format_bytes, parse_bytes
from ttmem._tracker import job_id, library

LIMIT, NO_LEAKS, NO_HAZARDS = "device_memory_limit", "no_device_leaks", "no_device_hazards"
MIN_MARGIN = "min_l1_margin"
# User properties, which reach --junitxml and cross from pytest-xdist's workers.
PEAK, MARGIN = "ttmem_{}_peak_bytes", "ttmem_l1_margin_bytes_per_core"
SHOWN_TESTS = 20

# From the end of a test until its report: why it fails, and the lines to blame.
_faults: dict[pytest.Item, tuple[str, list[str]]] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ttmem")
    group.addoption("--ttmem", action="store_true", help="track device memory")
    group.addoption(
        "--ttmem-baseline", metavar="FILE", help="fail a test that needs more device memory than FILE says"
    )
    group.addoption("--ttmem-update", action="store_true", help="write the baseline instead")
    group.addoption(
        "--ttmem-tolerance", metavar="2%|SIZE", help="how far a test may exceed its baseline (default 0)"
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This early, because a conftest.py may import ttnn.
    if early_config.known_args_namespace.ttmem or early_config.known_args_namespace.ttmem_baseline:
        try:
            ttmem.enable()
        except ttmem.Error as error:
            raise pytest.UsageError(f"--ttmem: {error}") from error
    _count_children()


def pytest_configure(config: pytest.Config) -> None:
    if config.option.ttmem_baseline:
        config.pluginmanager.register(Baseline(config), "ttmem-baseline")
    elif config.option.ttmem_update or config.option.ttmem_tolerance:
        raise pytest.UsageError("--ttmem-update and --ttmem-tolerance need --ttmem-baseline FILE")
    config.addinivalue_line("markers", f"{LIMIT}(dram=, l1=, l1_small=, trace=): the highest peak on a chip")
    config.addinivalue_line("markers", f"{NO_LEAKS}(allow=0): the test frees the device memory it allocates")
    config.addinivalue_line("markers", f"{NO_HAZARDS}: no replay or other mesh overwrites a live buffer")
    config.addinivalue_line(
        "markers", f"{MIN_MARGIN}(size): the least L1 that a launch may leave free on a core"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup() -> None:
    _count_children()  # A conftest.py may have switched tracking on.


# The old style of wrapper is the one that pluggy 1.0 has. It may not raise after its yield, so the verdict
# waits for pytest_runtest_makereport.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, None]:
    baseline = item.config.pluginmanager.get_plugin("ttmem-baseline")
    try:
        guard = Guard(
            _limits(item), _allowed_leak(item), _forbids_hazards(item), _min_margin(item), bool(baseline)
        )
    except ValueError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    try:
        job_id()
    except ttmem.Error as error:
        if guard.checks_anything():
            remedy = "use --ttmem, or `ttmem run -- pytest`" if not ttmem.is_enabled() else error
            message = f"device memory is not tracked, so it could not be checked: {remedy}"
            raise pytest.fail.Exception(message, pytrace=False) from None
        yield
        return

    if guard.allowed_leak is not None or baseline:
        gc.collect()  # An earlier test's garbage is no part of this one.
    if guard.checks_anything():
        library().ttmem_children_begin()
    began = time.time()
    with ttmem.measure() as measurement:
        yield
        if guard.allowed_leak is not None:
            gc.collect()
    measured = measurement.by_kind()
    if any(each.peak_bytes for each in measured.values()):
        item.user_properties += [(PEAK.format(kind), each.peak_bytes) for kind, each in measured.items()]
        if measurement.l1_margin_bytes_per_core is not None:
            item.user_properties.append((MARGIN, measurement.l1_margin_bytes_per_core))
    if guard.checks_anything():
        doubts = library().ttmem_children_end().decode(errors="replace").splitlines()
        verdict, blamed = guard.judge(measurement, doubts), []
        try:
            if baseline and measured:
                growth, blamed = baseline.judge(item, measurement)
                verdict = replace(verdict, growth=growth)
            blamed += _blame(verdict, began)
        except ttmem.Error as error:
            verdict = replace(verdict, doubts=[*verdict.doubts, str(error)])
        _faults[item] = verdict.message(), blamed


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    message, blamed = _faults.pop(item, ("", []))
    if call.excinfo is not None:
        _explain_running_out(item, call.when, call.excinfo.value)
    elif message:
        text = "\n".join([message, *blamed])
        call.excinfo = call.from_call(lambda: pytest.fail(text, pytrace=False), "call").excinfo


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    rows = [
        ([properties[PEAK.format(kind)] for kind in KINDS], properties.get(MARGIN), report.nodeid)
        for reports in terminalreporter.stats.values()
        for report in reports
        if getattr(report, "when", None) == "call"
        and PEAK.format("dram") in (properties := dict(report.user_properties))
    ]
    if not rows:
        return
    rows.sort(key=lambda row: row[0], reverse=True)
    shown = rows if terminalreporter.verbosity > 0 else rows[:SHOWN_TESTS]
    terminalreporter.section("peak device memory per chip")
    headings = [*KINDS, "l1 margin"] if any(row[1] is not None for row in shown) else KINDS
    terminalreporter.line("".join(f"{heading.upper():>12}" for heading in headings))
    for peaks, margin, test in shown:
        cells = [*map(format_bytes, peaks), "" if margin is None else format_bytes(margin)]
        terminalreporter.line("".join(f"{cell:>12}" for cell in cells[: len(headings)]) + f"  {test}")
    if len(shown) < len(rows):
        terminalreporter.line(f"and {len(rows) - len(shown)} more; -v shows all")


def _count_children() -> None:
    if ttmem.is_enabled():
        library().ttmem_children_prepare()


def _explain_running_out(item: pytest.Item, when: str, raised: BaseException) -> None:
    """In a test or in one of its fixtures."""
    messages = [str(error) for error in _chain(raised) if isinstance(error, RuntimeError)]
    with contextlib.suppress(ttmem.Error):  # The test's own error matters more.
        failure = ttmem.last_failure() if messages and ttmem.is_enabled() else None
        if failure and failure.message and any(failure.message in message for message in messages):
            item.add_report_section(when, "ttmem", str(failure))


def _limits(item: pytest.Item) -> dict[str, int]:
    """Of a test's, its class's and its module's limit for one kind, the closest counts."""
    limits: dict[str, int] = {}
    for marker in item.iter_markers(LIMIT):
        if marker.args or not marker.kwargs or not set(marker.kwargs) <= set(KINDS):
            raise ValueError(f"{LIMIT} takes one or more of {', '.join(KINDS)}, as in dram='2GiB'")
        limits = {kind: parse_bytes(size) for kind, size in marker.kwargs.items()} | limits
    return limits


def _allowed_leak(item: pytest.Item) -> int | None:
    marker = item.get_closest_marker(NO_LEAKS)
    if marker is None:
        return None
    if marker.args or not set(marker.kwargs) <= {"allow"}:
        raise ValueError(f"{NO_LEAKS} takes only allow, as in allow='1MiB'")
    return parse_bytes(marker.kwargs.get("allow", 0))


def _forbids_hazards(item: pytest.Item) -> bool:
    marker = item.get_closest_marker(NO_HAZARDS)
    if marker is not None and (marker.args or marker.kwargs):
        raise ValueError(f"{NO_HAZARDS} takes no argument")
    return marker is not None


def _min_margin(item: pytest.Item) -> int | None:
    marker = item.get_closest_marker(MIN_MARGIN)
    if marker is not None and (len(marker.args) != 1 or marker.kwargs):
        raise ValueError(f"{MIN_MARGIN} takes one size, as in '16KiB'")
    return None if marker is None else parse_bytes(marker.args[0])


def _blame(verdict: Verdict, began: float) -> list[str]:
    lines = _lines.over_limit(list(verdict.over)) + _lines.left_behind(verdict.kept)
    if verdict.tight:
        lines += _lines.tightest(verdict.tight[0])
    return lines + (_lines.endangered(began) if verdict.hazards else [])


def _chain(error: BaseException | None) -> list[BaseException]:
    """An exception, and those that it was raised from."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
