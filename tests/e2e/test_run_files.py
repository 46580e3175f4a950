"""Run files, as `ttmem run -o` writes them and the other commands read them."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import released, standin
from harness.host import MIB, TTMEM, Child, Host, until
from harness.reporter import DRAM, TEST_CLIENT
from harness.users import needs_root

NOBODY = 65534
ENV = {"LD_LIBRARY_PATH": str(standin.library().parent)}
COMMANDS = f"open {standin.LOCAL}\n" + 3 * f"alloc {standin.DRAM} {MIB}\n"


def dram_peak(report):
    return report["chips"][0]["memory"]["dram"]["peak_bytes"] if report["chips"] else 0


def run_files(host):
    return {path.name: path.read_bytes() for path in host.folder.glob("*job.ttmem*")}


@pytest.fixture
def run_file(host):
    host.ttmem("run", "-o", "job.ttmem", "--", standin.JOB, input=COMMANDS, env=ENV)
    return host.folder / "job.ttmem"


def test_a_finished_run_is_one_file_of_the_documented_format(host, run_file):
    dram = host.json("report", run_file)["chips"][0]["memory"]["dram"]
    assert dram["peak_bytes"] == 3 * MIB * dram["banks"]
    assert list(run_files(host)) == ["job.ttmem"]
    with contextlib.closing(sqlite3.connect(run_file)) as database:
        assert database.execute("PRAGMA application_id").fetchone() == (int.from_bytes(b"TTMR", "big"),)
        assert database.execute("SELECT exit_status, complete FROM run").fetchall() == [(0, 1)]
        assert database.execute("SELECT json_valid(record) FROM jobs").fetchall() == [(1,)]
        assert database.execute("SELECT sum(count) FROM events").fetchone()[0] >= 3


def start_run(host: Host, path: str | Path = "job.ttmem") -> tuple[Child, int]:
    """Returns a run that goes on, once its file has the peak that is returned too."""
    run = host.start(TTMEM, "run", "-o", path, "--", standin.JOB, env=ENV)
    run.resume(COMMANDS.strip())
    for _ in COMMANDS.splitlines():
        run.hear()
    peak = 3 * MIB * host.json("status")["chips"][0]["memory"]["dram"]["banks"]
    until(lambda: dram_peak(host.json("report", path)) == peak)
    until(lambda: allocations(host, path) == 3)
    return run, peak


def allocations(host: Host, path: str | Path) -> int:
    return host.ttmem("export", path, "-f", "csv").stdout.count(",allocate,")


@pytest.fixture(params=["disk", pytest.param("fuse", marks=needs_root)])
def folder(host: Host, request: pytest.FixtureRequest) -> Iterator[Path]:
    """An ordinary one, or one in which no file can be mapped shared."""
    plain, mounted = host.folder / "plain", host.folder / "fuse"
    plain.mkdir()
    if request.param == "disk":
        yield plain
        return
    mounted.mkdir()
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("this machine has no FUSE")
    subprocess.run(["bindfs", "-o", "direct_io", plain, mounted], check=True)
    yield mounted
    subprocess.run(["umount", "--lazy", mounted], check=True)


def test_a_killed_run_is_whole_in_its_file_alone(host: Host, folder: Path) -> None:
    path = folder / "job.ttmem"
    run, peak = start_run(host, path)
    assert "still being recorded" in host.ttmem("report", path).stdout
    assert "in use" in host.ttmem("run", "-o", path, "--", "true", status=1).stderr
    run.end()
    assert [each.name for each in folder.iterdir()] == [path.name]

    program = shutil.copy(TTMEM, host.folder)  # The build may be where another user cannot look.
    stranger = {"user": NOBODY} if os.getuid() == 0 else {}
    path.chmod(0o444)
    content = path.read_bytes()
    for moved in (shutil.copy(path, host.folder / "copy"), path.rename(folder / "renamed")):
        report = json.loads(host.execute(program, "report", moved, "--json", **stranger).stdout)
        assert (dram_peak(report), report["complete"], allocations(host, moved)) == (peak, False, 3)
        assert Path(moved).read_bytes() == content
        until(lambda moved=moved: "cut short" in host.ttmem("report", moved).stdout)


def test_a_run_ends_as_a_plain_database_anywhere(host: Host, folder: Path) -> None:
    run, peak = start_run(host, folder / "job.ttmem")
    assert run.finish() == 0
    report = host.json("report", folder / "job.ttmem")
    assert (dram_peak(report), report["complete"]) == (peak, True)
    with contextlib.closing(sqlite3.connect(folder / "job.ttmem")) as database:
        assert database.execute("SELECT complete, (SELECT count(*) FROM jobs) FROM run").fetchall() == [
            (1, 1)
        ]


def test_a_job_that_has_only_opened_a_device_is_recorded(host: Host) -> None:
    run = host.start(TTMEM, "run", "-o", "job.ttmem", "--", standin.JOB, f"open {standin.LOCAL}", env=ENV)
    run.hear()
    until((host.folder / "job.ttmem").exists)
    until(lambda: host.json("report", "job.ttmem")["chips"])
    run.end()
    assert [chip["id"] for chip in host.json("report", "job.ttmem")["chips"]] == [standin.LOCAL]


def test_a_large_job_is_saved_again_and_again_while_it_runs(host: Host) -> None:
    run = host.start(TTMEM, "run", "-o", "job.ttmem", "--", TEST_CLIENT)
    run.hear()
    until((host.folder / "job.ttmem").exists)
    for count, total in ((100_000, 100_000), (1, 100_001)):
        run.resume(f"fill 0 1024 {DRAM} {total - count} {count}")
        run.hear()
        until(lambda total=total: dram_peak(host.json("report", "job.ttmem")) == total * 1024)
    run.end()
    assert dram_peak(host.json("report", "job.ttmem")) == 100_001 * 1024


def test_a_run_that_is_renamed_meanwhile_is_whole_and_spares_the_next_of_that_name(host: Host) -> None:
    run, peak = start_run(host)
    (host.folder / "job.ttmem").rename(host.folder / "moved.ttmem")
    host.ttmem("run", "-o", "job.ttmem", "--", "true")
    assert run.finish() == 0
    report = host.json("report", "moved.ttmem")
    assert (dram_peak(report), report["complete"], report["exit_status"]) == (peak, True, 0)
    assert host.json("report", "job.ttmem")["command"] == "true"


@pytest.mark.parametrize(
    "arguments, status",
    [
        (["run", "-o", "job.ttmem", "--", "pythn", "job.py"], 127),
        (["run", "-o", "job.ttmem", "--", "./state"], 126),
        (["run", "-o", "job.ttmem", "--budget", "much", "--", "true"], 2),
        (["run", "-o", "job.ttmem", "--json", "./job.ttmem", "--", "true"], 2),
        (["run", "-o", "new-job.ttmem", "--json", "./new-job.ttmem", "--", "true"], 2),
        (["run", "-o", "state/history.db", "--", "true"], 1),
        (["run", "--json", "job.ttmem", "--", "true"], 2),
        (["run", "--json", "link", "--", "true"], 2),
        (["export", "job.ttmem", "-f", "csv", "-o", "job.ttmem"], 2),
        (["export", "finished.ttmem", "-f", "csv", "-o", "job.ttmem"], 2),
        (["export", "job.ttmem", "-f", "csv", "-o", "state/history.db"], 2),
        (["export", "job.ttmem", "-f", "csv", "-o", "state/history.db-wal"], 2),
        (["manual", "-o", "job.ttmem"], 2),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_no_mistake_costs_a_run_or_a_history(
    host: Host, run_file: Path, arguments: list[str], status: int
) -> None:
    released.unpack(host.folder, "finished.ttmem")
    history = released.unpack_history(host.folder)
    (host.folder / "link").symlink_to(run_file)
    before = run_files(host), history.read_bytes()
    host.ttmem(*arguments, status=status)
    assert (run_files(host), history.read_bytes()) == before


def test_a_failed_output_leaves_the_earlier_one_even_behind_a_link(host: Host, run_file: Path) -> None:
    earlier = host.script("the earlier page", "page.html")
    (host.folder / "link.html").symlink_to(earlier)
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh", TTMEM]
    for name in ("page.html", "link.html"):
        assert "cannot write" in host.execute(*limited, "export", run_file, "-o", name, status=1).stderr
        assert earlier.read_text() == "the earlier page"
    assert not list(host.folder.glob(".*"))
    host.ttmem("export", run_file, "-o", "link.html")
    assert (host.folder / "link.html").is_symlink() and "<html" in earlier.read_text()
    assert ",allocate," in host.ttmem("export", run_file, "-f", "csv", "-o", "/dev/stdout").stdout


@pytest.mark.parametrize(
    "files", [["finished.ttmem"], ["killed.ttmem", "killed.ttmem-wal"]], ids=lambda f: f[0]
)
def test_a_run_of_the_first_release_opens_whole(host: Host, folder: Path, files: list[str]) -> None:
    path = released.unpack(folder, *files)
    before = {each.name: each.read_bytes() for each in folder.iterdir()}
    report = host.json("report", path)
    assert (dram_peak(report), report["complete"]) == (released.PEAK, files == ["finished.ttmem"])
    assert "serve.py:5 in <module>" in host.ttmem("report", path).stdout
    (failure,) = host.json("why", path)["failures"]
    assert (failure["verdict"], failure["site"]["line"]) == ("too_large", 10)
    assert allocations(host, path) == 6
    assert {each.name: each.read_bytes() for each in folder.iterdir()} == before


def test_a_killed_run_of_the_first_release_says_that_its_log_is_missing(host: Host, folder: Path) -> None:
    path = released.unpack(folder, "killed.ttmem")
    result = host.ttmem("report", path)
    assert "its log is missing" in result.stdout and "killed.ttmem-wal" in result.stdout
    assert not host.json("report", path)["complete"]


def test_a_log_that_was_left_behind_changes_no_later_file_of_that_name(host: Host, run_file: Path) -> None:
    finished = released.unpack(host.folder, "finished.ttmem")
    killed = released.unpack(host.folder, "killed.ttmem", "killed.ttmem-wal")
    for later in (finished, run_file):
        shutil.copy(later, killed)
        assert host.ttmem("report", killed).stdout == host.ttmem("report", later).stdout
    host.ttmem("run", "-o", killed, "--", "true")
    assert [path.name for path in host.folder.glob("*killed*")] == [killed.name]


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda data: b"step,loss\n1,0.5\n", "is not a ttmem run file"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: data.replace(b"standin_job", b"standin_jab"), "is damaged"),
        (lambda data: data[:60] + (99).to_bytes(4, "big") + data[64:], "use a newer ttmem"),
    ],
    ids=["foreign", "truncated", "altered", "newer"],
)
def test_a_bad_file_is_named_and_left_as_it_is(host, run_file, spoil, words):
    run_file.write_bytes(spoil(run_file.read_bytes()))
    before = run_files(host)
    for command in (["report"], ["why"], ["leaks"], ["diff", run_file], ["map"]):
        error = host.ttmem(*command, run_file, status=1).stderr
        assert words in error and run_file.name in error
    assert run_files(host) == before


def test_another_kind_of_file_is_not_overwritten_and_the_job_does_not_start(host):
    script = host.script("print('hours of work')")
    result = host.ttmem("run", "-o", script, "--", "touch", "started", status=1)
    assert "is not a ttmem run file" in result.stderr
    assert script.read_text() == "print('hours of work')"
    assert not (host.folder / "started").exists()
