"""Spin searches every interleaving of spec/ledger.pml. The broken variants show that each check can fail."""

import re

import pytest
from harness.host import ROOT


def search(host, flags):
    """Returns the assertion that some interleaving violates, or None."""
    host.execute("spin", *(f"-D{flag}" for flag in flags.split()), "-a", ROOT / "spec/ledger.pml")
    host.execute("cc", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c")
    report = host.execute("./pan", "-E", "-n", "-w22", status=None).stdout  # Judge looks for deadlocks.
    if violated := re.search(r"pan:1: assertion violated (.*) \(at depth", report):
        return violated[1]
    assert "errors: 0" in report
    assert not re.search("Search not completed|max search depth too small", report)
    return None


@pytest.mark.parametrize("flags", ["", "READER"])
def test_the_ledger_as_written_is_sound(host, flags):
    assert search(host, flags) is None


def test_two_threads_can_be_in_different_shards_at_once(host):
    assert "inside<2" in search(host, "WITNESS")
    assert search(host, "WITNESS ONE_LOCK READER") is None


@pytest.mark.parametrize(
    ("flags", "check"),
    [
        ("REVERSED_ORDER", "finished=="),
        ("NO_SECOND_CHECK", "generation==meant"),
        ("READER TABLE_BEFORE_EVENT", "digest==truth"),
        ("READER NO_REPLAY", "digest==truth"),
    ],
)
def test_a_broken_variant_is_caught(host, flags, check):
    assert check in search(host, flags)
