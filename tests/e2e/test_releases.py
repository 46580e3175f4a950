"""One tracker binary on each release of ttnn. This file checks the table in docs/releases.md."""

from typing import NamedTuple

import pytest
from harness.host import MIB, TTMEM, line_of
from harness.oracle import follow_churn
from harness.pythons import python_with_ttnn


class Release(NamedTuple):
    version: str
    python: str
    requested_sizes: bool
    program_buffers: bool  # These two say whether its ops reach the hooks on a mock.
    kernels: bool


RELEASES = [
    Release("0.66.0", "3.10", False, True, False),
    Release("0.68.0", "3.10", False, False, False),
    Release("0.72.0", "3.12", False, False, False),
    Release("0.75.0", "3.12", False, True, True),
    Release("0.78.0", "3.12", False, True, True),
    Release("0.80.0", "3.12", True, True, True),
    Release("0.81.1", "3.10", True, True, True),
]

pytestmark = pytest.mark.parametrize(
    "release",
    [
        pytest.param(
            each, id=each.version, marks=[] if each in (RELEASES[0], RELEASES[-1]) else pytest.mark.full
        )
        for each in RELEASES
    ],
)


def test_totals_are_exact_and_chips_are_known(host, release):
    python = python_with_ttnn(release.version, release.python)
    chips = follow_churn(host, python, "t3000", 2, 4, seed=1)
    assert {(chip["arch"], chip["board"]) for chip in chips} == {("wormhole_b0", "n300")}
    assert sum(chip["remote"] for chip in chips) == 4


def test_sites_failures_and_programs(host, release):
    script = host.script(
        """
        import kit, ttnn
        alloc = kit.allocator(kit.open_mesh())
        held = alloc(24 * kit.MIB)  # held
        ttnn.add(held, held)
        try:
            alloc(13 * kit.GIB)  # refused
        except RuntimeError:
            kit.pause()
        """
    )
    python = python_with_ttnn(release.version, release.python)
    pid = host.start(TTMEM, "run", "--mock", "n150", "--", python, script).hear()["pid"]

    (buffer,) = host.json("buffers", pid)["buffers"]
    assert buffer["site"]["line"] == line_of(script, "# held")
    assert buffer["requested_bytes"] == (24 * MIB if release.requested_sizes else None)
    (failure,) = host.json("why", pid)["failures"]
    assert (failure["verdict"], failure["site"]["line"]) == ("too_large", line_of(script, "# refused"))
    (chip,) = host.json("status")["chips"]
    assert bool(chip["program_buffers"]["bytes_per_core"]) == release.program_buffers
    assert bool(chip["kernels"]["application_bytes"]) == release.kernels
