"""Measures each test's device memory, enforces limits, and explains a test that runs out."""

# pytest loads this module in every run, whatever its version, and older ones lack some of the types.
from __future__ import annotations

import contextlib
import gc
import json
import math
from collections.abc import Generator, Iterator

import pytest

import ttmem
from ttmem._command import run
from ttmem._profile import KINDS
from ttmem._sizes import format_bytes, parse_bytes
from ttmem._tracker import job_id

LIMIT, NO_LEAKS = "device_memory_limit", "no_device_leaks"
PEAK = "ttmem_{}_peak_bytes"  # User properties, which reach --junitxml and cross from pytest-xdist's workers.
SHOWN_TESTS = 20


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("ttmem").addoption("--ttmem", action="store_true", help="track device memory")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This early, because a conftest.py may import ttnn.
    if early_config.known_args_namespace.ttmem:
        try:
            ttmem.enable()
        except ttmem.Error as error:
            raise pytest.UsageError(f"--ttmem: {error}") from error


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{LIMIT}(dram=, l1=, l1_small=, trace=): the highest peak on a chip")
    config.addinivalue_line("markers", f"{NO_LEAKS}(allow=0): the test frees the device memory it allocates")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    try:
        limits, allowed = _limits(item), _allowed_leak(item)
    except ValueError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    if not _can_measure():
        if limits or allowed is not None:
            pytest.fail("device memory is not tracked: use --ttmem, or `ttmem run -- pytest`", pytrace=False)
        return (yield)

    if allowed is not None:
        gc.collect()  # Else an earlier test's garbage, freed inside this one, would hide a leak.
    measured: dict[str, ttmem.Measured] = {}
    try:
        with ttmem.measure() as measurement:
            measured = vars(measurement)
            result = yield
            if allowed is not None:
                gc.collect()
    finally:
        if any(each.peak_bytes for each in measured.values()):
            item.user_properties += [(PEAK.format(kind), each.peak_bytes) for kind, each in measured.items()]

    over = {
        kind: each.peak_bytes
        for kind, each in measured.items()
        if each.peak_bytes > limits.get(kind, math.inf)
    }
    left = {
        kind: each.left_bytes
        for kind, each in measured.items()
        if allowed is not None and each.left_bytes > allowed
    }
    if over or left:
        with contextlib.suppress(ttmem.Error):
            item.add_report_section("call", "ttmem", _holders(over, left))
        pytest.fail("; ".join(_faults(over, limits, left)), pytrace=False)
    return result


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    """Explains running out of memory, in a test or in one of its fixtures."""
    if call.excinfo is None or not ttmem.is_enabled():
        return
    messages = [str(error) for error in _chain(call.excinfo.value) if isinstance(error, RuntimeError)]
    with contextlib.suppress(ttmem.Error):  # The test's own error matters more.
        failure = ttmem.last_failure() if messages else None
        if failure and failure.message and any(failure.message in message for message in messages):
            item.add_report_section(call.when, "ttmem", str(failure))


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    rows = [
        ([properties[PEAK.format(kind)] for kind in KINDS], report.nodeid)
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
    terminalreporter.line("".join(f"{kind.upper():>12}" for kind in KINDS))
    for peaks, test in shown:
        terminalreporter.line("".join(f"{format_bytes(peak):>12}" for peak in peaks) + f"  {test}")
    if len(shown) < len(rows):
        terminalreporter.line(f"and {len(rows) - len(shown)} more; -v shows all")


def _can_measure() -> bool:
    try:
        job_id()
    except ttmem.Error:
        return False
    return True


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


def _faults(over: dict[str, int], limits: dict[str, int], left: dict[str, int]) -> Iterator[str]:
    for kind, size in over.items():
        limit = format_bytes(limits[kind])
        yield f"{kind.upper()} peaked at {format_bytes(size)} ({size} bytes), over the limit of {limit}"
    for kind, size in left.items():
        yield f"{format_bytes(size)} of {kind.upper()} was left behind"


def _holders(over: dict[str, int], left: dict[str, int]) -> str:
    """The lines to blame. A report has those of the process's highest peak, which may be another test's."""
    text = run("buffers", "--group", "site", job_id()) if left else ""
    peaks = json.loads(run("report", "--json", job_id()))["peaks"] if over else []
    if any((peak["kind"], peak["peak_bytes"]) in over.items() for peak in peaks):
        text += run("report", job_id())
    return text


def _chain(error: BaseException | None) -> list[BaseException]:
    """An exception, and those that it was raised from."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
