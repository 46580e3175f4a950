"""The unit suites under AddressSanitizer and UBSan, and the ledger's under ThreadSanitizer."""

import re
import subprocess

import pytest
from harness.host import ROOT
from harness.variant import FIXED_ADDRESSES, build_variant

pytestmark = [pytest.mark.full, pytest.mark.timeout(0)]


def suites():
    """A suite has the name of the library whose folder holds its sources."""
    names = set()
    for source in (ROOT / "src").rglob("*_test.cpp"):
        lists = next(path for folder in source.parents if (path := folder / "CMakeLists.txt").exists())
        library = re.search(r"^ttmem_library\(\s*(\w+)", lists.read_text(), re.MULTILINE)
        names.add(library[1] if library else lists.parent.name)
    return sorted(names)


def run_suite(variant, sanitizers, suite):
    folder = build_variant(variant, f"-fsanitize={sanitizers}", f"{suite}_test", "-DTTMEM_TESTS=ON")
    command = [*FIXED_ADDRESSES, folder / f"tests/{suite}_test", "--gtest_brief=1"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace", timeout=1200)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("suite", suites())
def test_no_bad_access_or_undefined_behaviour(suite):
    run_suite("asan", "address,undefined", suite)


def test_no_data_race_in_the_ledger():
    run_suite("tsan", "thread", "ledger")
