"""A job is found by the same rules whether a daemon is asked or not, and the daemon loses none in silence."""

import json
import signal
import urllib.request

import pytest
from harness import standin
from harness.daemon import Daemon
from harness.host import MIB, TTMEM, until
from harness.reporter import DRAM, TEST_CLIENT


def ended_job(host, *sizes):
    job = standin.Job(host)
    for size in sizes:
        job("alloc", standin.DRAM, size)
    job.process.finish()
    return job


@pytest.mark.parametrize("with_daemon", [False, True])
def test_a_bare_why_says_when_the_latest_job_had_no_failure(host, with_daemon):
    if with_daemon:
        Daemon(host)
    failed = ended_job(host, 1 << 40)
    assert host.json("why")["notices"] == []
    latest = ended_job(host, MIB)
    first_line = host.ttmem("why").stdout.splitlines()[0]
    assert f"latest job, pid {latest.pid}" in first_line and "had no memory failure" in first_line
    assert f"earlier one, pid {failed.pid}" in host.json("why")["notices"][0]
    assert "latest job" not in host.ttmem("why", failed.pid).stdout


def test_web_alone_knows_ended_jobs_and_their_failures(host):
    job = ended_job(host, MIB, 1 << 40)
    url, token = host.start(TTMEM, "web", "--listen", "127.0.0.1:0").stdout.readline().strip().split("#")

    def get(path):
        with urllib.request.urlopen(f"{url}api/v1/{path}?{token}") as answer:
            return json.load(answer)

    assert get("failures")["failures"] == host.json("why")["failures"]
    history = get("history")
    assert [(each["pid"], each["failure_count"]) for each in history["jobs"]] == [(job.pid, 1)]
    assert [each["pid"] for each in history["failures"]] == [job.pid]


def test_more_failures_than_a_ledger_keeps_all_count(host):
    daemon = Daemon(host)
    job = standin.Job(host)
    daemon.process.send_signal(signal.SIGSTOP)
    for number in range(50):
        job("alloc", standin.DRAM, (1 << 40) + number * MIB)
    daemon.process.send_signal(signal.SIGCONT)
    assert daemon.status()["processes"][0]["failure_count"] == 50
    job.process.finish()
    (past,) = until(lambda: host.json("history")["jobs"])
    assert past["failure_count"] == 50
    status = daemon.status()
    counts = {
        name: status["counters"][name]
        for name, kind in status["counter_types"].items()
        if kind["class"] == "failure"
    }
    assert {name: count for name, count in counts.items() if count} == {
        "failures_too_large": 32,
        "failures_unread": 18,
    }


def test_jobs_that_were_pruned_while_the_daemon_was_down_leave_a_notice(host):
    Daemon(host).stop()
    loop = f"for n in $(seq 280); do echo alloc 0 1 {DRAM} 1 | {TEST_CLIENT}; done"
    host.execute("sh", "-c", loop, env={"TT_ALLOC_TRACKING_ENABLED": "1"})
    kept = len(list(host.ledgers.glob("ttmem.*")))
    assert kept < 280
    Daemon(host)
    history = until(lambda: (past := host.json("history", "-n", 1000))["notices"] and past)
    assert len(history["jobs"]) == kept
    assert any(f"{280 - kept} jobs" in notice for notice in history["notices"])
