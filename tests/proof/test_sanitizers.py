"""The unit and end-to-end suites under AddressSanitizer with UBSan, and under ThreadSanitizer."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from harness.host import BUILD, ROOT
from harness.variant import ADDRESS, ASAN_OPTIONS, FIXED_ADDRESSES, THREAD, check_output

pytestmark = [pytest.mark.full, pytest.mark.timeout(0)]

SUITES = sorted(path.stem.removeprefix("test_") for path in (ROOT / "tests/e2e").glob("test_*.py"))
# These spend their time in a browser, a shell, a package or a model, and little of it in ttmem.
SKIPPED = {"dashboard", "guides", "manual", "notebook", "python", "releases", "resnet", "walkthroughs"}
# These start threads: the daemon's, the driver's samplers, the history's writer and the outbox.
THREADED = ["alerts", "api", "daemon", "driver", "history", "legacy", "otlp", "run_files"]
# A sanitizer keeps freed memory from being used again.
MEASURES_MEMORY = "stays_level"
BLOCKS_A_THREAD = "a_read_that_blocks"  # The search for leaks waits at exit until every thread has stopped.
# Their jobs are C or C++, so the tracker is sanitized too. The tests left out load it into other programs.
NATIVE_JOBS = ["client_api", "guest"]
NEEDS_PLAIN_TRACKER = "exports_only or left_alone or by_the_job_itself or parents_scopes or past_the_end"


@contextlib.contextmanager
def no_reports():
    """Yields an environment in which every process, whatever its fate or user, leaves its reports with us."""
    with tempfile.TemporaryDirectory(prefix="ttmem-reports-") as name:
        folder = Path(name)
        folder.chmod(0o1777)
        # ncurses allocates this before it has a screen, and offers no way to free it.
        (folder / "known-leaks").write_text("leak:new_prescr\n")
        common = f"log_path={folder}/report"
        try:
            yield os.environ | {
                "ASAN_OPTIONS": f"{common}:{ASAN_OPTIONS}",
                "LSAN_OPTIONS": f"suppressions={folder}/known-leaks:print_suppressions=0",
                "UBSAN_OPTIONS": f"{common}:print_stacktrace=1",
                "TSAN_OPTIONS": f"{common}:second_deadlock_stack=1",
            }
        finally:
            if reports := [path.read_text(errors="replace") for path in folder.glob("report.*")]:
                pytest.fail("\n".join(reports), pytrace=False)


@contextlib.contextmanager
def only_ttmem_of(variant):
    """The usual build with a sanitized `ttmem`, since what that loads into a Python job has to be plain."""
    sanitized = variant.build()
    with tempfile.TemporaryDirectory(dir=sanitized) as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "bin").mkdir()
        (folder / "bin/ttmem").hardlink_to(sanitized / "bin/ttmem")  # It finds the rest from where it lies.
        shutil.copytree(BUILD / "lib", folder / "lib", symlinks=True)
        for part in [*BUILD.glob("bin/*"), *BUILD.glob("libexec"), *BUILD.glob("share")]:
            if part.name != "ttmem":
                (folder / part.relative_to(BUILD)).symlink_to(part)
        yield folder


def run_suite(suite, build, left_out=f"{MEASURES_MEMORY} or {BLOCKS_A_THREAD}"):
    with no_reports() as env:
        env = {name: value for name, value in env.items() if not name.startswith("PYTEST_")}
        pytest_command = [sys.executable, "-m", "pytest", "--quiet", "--tb=short"]
        check_output(
            *FIXED_ADDRESSES,
            *pytest_command,
            *("-m", "not full and not packs"),  # A wheel takes a whole build.
            *("-k", f"not ({left_out})"),
            f"tests/e2e/test_{suite}.py",
            cwd=ROOT,
            env=env | {"TTMEM_BUILD": str(build)},
        )


@pytest.fixture(params=[ADDRESS, THREAD], ids=lambda variant: variant.name)
def variant(request):
    return request.param


def test_unit_suites(variant):
    with no_reports() as env:
        ctest = ["ctest", "--test-dir", variant.build(), "--output-on-failure", "--no-tests=error"]
        check_output(*FIXED_ADDRESSES, *ctest, env=env)


@pytest.mark.parametrize("suite", [suite for suite in SUITES if suite not in {*SKIPPED, *NATIVE_JOBS}])
def test_no_bad_access_or_undefined_behaviour_in_ttmem(suite):
    with only_ttmem_of(ADDRESS) as build:
        run_suite(suite, build)


@pytest.mark.parametrize("suite", THREADED)
def test_no_data_race_in_ttmem(suite):
    with only_ttmem_of(THREAD) as build:
        run_suite(suite, build)


@pytest.mark.parametrize("suite", NATIVE_JOBS)
def test_the_tracker_and_the_client_api(variant, suite):
    run_suite(suite, variant.build(), NEEDS_PLAIN_TRACKER)


@pytest.mark.parametrize(
    ("variant", "fault", "report"),
    [
        (ADDRESS, "overrun", "heap-buffer-overflow"),
        (ADDRESS, "leak", "detected memory leaks"),
        (ADDRESS, "overflow", "signed integer overflow"),
        (THREAD, "race", "data race"),
    ],
    ids=["overrun", "leak", "overflow", "race"],
)
def test_a_report_fails_the_test_though_its_process_is_ignored(variant, fault, report):
    program = variant.build() / "bin/faults"
    with pytest.raises(pytest.fail.Exception, match=report), no_reports() as env:
        check_output(*FIXED_ADDRESSES, "sh", "-c", '"$0" "$1" 2>/dev/null || true', program, fault, env=env)
