"""Measures each test's device memory, enforces limits, and explains a test that runs out."""

import gc
import re
from collections.abc import Generator

import pytest

import ttmem
from ttmem._installation import run
from ttmem._profile import KINDS
from ttmem._tracker import job_id

LIMIT, NO_LEAKS = "device_memory_limit", "no_device_leaks"
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "KB": 10**3, "MB": 10**6, "GB": 10**9}
PEAKS = "ttmem_peak_bytes"  # A user property, so that it crosses from pytest-xdist's workers.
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
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    limit, no_leaks = item.get_closest_marker(LIMIT), item.get_closest_marker(NO_LEAKS)
    if not ttmem.is_enabled():
        if limit or no_leaks:
            pytest.fail("device memory is not tracked: use --ttmem, or `ttmem run -- pytest`", pytrace=False)
        return (yield)

    if no_leaks:
        gc.collect()  # Else an earlier test's garbage, freed inside this one, would hide a leak.
    try:
        with ttmem.measure() as measurement:
            yield
            if no_leaks:
                gc.collect()
    except RuntimeError as error:
        _explain(item, error)
        raise
    finally:
        _record_peaks(item, measurement)

    faults = [
        *(_over_limit(limit, measurement) if limit else ()),
        *(_leaked(no_leaks, measurement) if no_leaks else ()),
    ]
    if faults:
        item.add_report_section("call", "ttmem", run("buffers", job_id()))
        pytest.fail("; ".join(faults), pytrace=False)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    rows = [
        (peaks, report.nodeid)
        for reports in terminalreporter.stats.values()
        for report in reports
        if getattr(report, "when", None) == "call" and (peaks := dict(report.user_properties).get(PEAKS))
    ]
    if not rows:
        return
    rows.sort(key=lambda row: [row[0][kind] for kind in KINDS], reverse=True)
    shown = rows if terminalreporter.verbosity > 0 else rows[:SHOWN_TESTS]
    terminalreporter.section("peak device memory per chip")
    terminalreporter.line("".join(f"{kind.upper():>12}" for kind in KINDS))
    for peaks, test in shown:
        terminalreporter.line("".join(f"{_format(peaks[kind]):>12}" for kind in KINDS) + f"  {test}")
    if len(shown) < len(rows):
        terminalreporter.line(f"and {len(rows) - len(shown)} more; -v shows all")


def _record_peaks(item: pytest.Item, measurement: ttmem.Measurement) -> None:
    peaks = {kind: measured.peak_bytes for kind, measured in vars(measurement).items()}
    if any(peaks.values()):
        item.user_properties.append((PEAKS, peaks))


def _explain(item: pytest.Item, error: RuntimeError) -> None:
    try:
        failure = ttmem.last_failure()
    except ttmem.Error:
        return  # The test's own error matters more.
    if failure and (failure.data["message"] or "") in str(error):
        item.add_report_section("call", "ttmem", str(failure))


def _over_limit(marker: pytest.Mark, measurement: ttmem.Measurement) -> list[str]:
    if marker.args or not marker.kwargs or not set(marker.kwargs) <= set(KINDS):
        return [f"{LIMIT} takes one or more of {', '.join(KINDS)}, as in dram='2GiB'"]
    peaks = {kind: getattr(measurement, kind).peak_bytes for kind in marker.kwargs}
    return [
        f"{kind.upper()} peaked at {_format(peaks[kind])} ({peaks[kind]} bytes), over the limit of {size}"
        for kind, size in marker.kwargs.items()
        if peaks[kind] > _parse(size)
    ]


def _leaked(marker: pytest.Mark, measurement: ttmem.Measurement) -> list[str]:
    if marker.args or not set(marker.kwargs) <= {"allow"}:
        return [f"{NO_LEAKS} takes only allow, as in allow='1MiB'"]
    return [
        f"{_format(measured.left_bytes)} of {kind.upper()} was left behind"
        for kind, measured in vars(measurement).items()
        if measured.left_bytes > _parse(marker.kwargs.get("allow", 0))
    ]


def _parse(size: int | str) -> float:
    match = re.fullmatch(rf"(\d+(?:\.\d+)?) ?({'|'.join(UNITS)})?", str(size))
    if not match:
        pytest.fail(
            f"{size!r} is not a size: give bytes, or a number and one of {', '.join(UNITS)}", pytrace=False
        )
    return float(match[1]) * UNITS[match[2] or "B"]


def _format(size: int) -> str:
    for unit in "GiB", "MiB", "KiB":
        if size >= UNITS[unit]:
            return f"{size / UNITS[unit]:.1f} {unit}"
    return f"{size} B"
