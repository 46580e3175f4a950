"""Run files, as `ttmem run -o` writes them and the other commands read them."""

import contextlib
import json
import os
import shutil
import sqlite3

import pytest
from harness import standin
from harness.host import MIB, TTMEM, until

NOBODY = 65534
ENV = {"LD_LIBRARY_PATH": str(standin.library().parent)}
COMMANDS = f"open {standin.LOCAL}\n" + 3 * f"alloc {standin.DRAM} {MIB}\n"


def dram_peak(report):
    return report["chips"][0]["memory"]["dram"]["peak_bytes"] if report["chips"] else 0


def run_files(host):
    return {path.name: path.read_bytes() for path in host.folder.glob("job.ttmem*")}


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


def test_a_killed_run_is_readable_even_by_one_who_cannot_write(host):
    run = host.start(TTMEM, "run", "-o", "job.ttmem", "--", standin.JOB, env=ENV)
    run.resume(COMMANDS.strip())
    for _ in COMMANDS.splitlines():
        run.hear()
    peak = 3 * MIB * host.json("status")["chips"][0]["memory"]["dram"]["banks"]
    until(lambda: dram_peak(host.json("report", "job.ttmem")) == peak)
    assert "in use" in host.ttmem("run", "-o", "job.ttmem", "--", "true", status=1).stderr
    run.end()

    program = shutil.copy(TTMEM, host.folder)  # The build may be where another user cannot look.
    stranger = {"user": NOBODY} if os.getuid() == 0 else {}
    for path in host.folder.glob("job.ttmem*"):
        path.chmod(0o444)
    for _ in ("with the log's index", "without it"):
        before = run_files(host)
        report = host.execute(program, "report", "job.ttmem", "--json", **stranger).stdout
        assert dram_peak(json.loads(report)) == peak
        assert run_files(host)["job.ttmem-wal"] == before["job.ttmem-wal"]
        assert run_files(host)["job.ttmem"] == before["job.ttmem"]
        (host.folder / "job.ttmem-shm").unlink(missing_ok=True)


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
