"""`ttmem history`, on what a daemon recorded of stand-in jobs."""

import json
import sqlite3
import time

from harness import standin
from harness.daemon import Daemon
from harness.host import MIB, until
from harness.sysfs import Driver


def dram_samples(history):
    return [sample["used_bytes"]["dram"] or 0 for chip in history["chips"] for sample in chip["samples"]]


def test_usage_jobs_and_failures_with_and_without_the_daemon(host):
    daemon = Daemon(host)
    job = standin.Job(host)
    job("alloc", standin.DRAM, MIB)
    job("alloc", standin.DRAM, 1 << 40)
    peak = until(lambda: max(dram_samples(host.json("history", "--since", "10m")), default=0))
    assert peak == daemon.status()["chips"][0]["memory"]["dram"]["used_bytes"]
    job.process.kill()
    served = until(lambda: (history := host.json("history"))["jobs"] and history)

    (ended,), (failure,) = served["jobs"], served["failures"]
    assert (ended["pid"], ended["state"], ended["peak_bytes"]["dram"]) == (job.pid, "killed", peak)
    assert (failure["job"], failure["cause"], failure["kind"]) == (ended["job"], "out_of_memory", "dram")

    daemon.stop()
    for ledger in host.ledgers.iterdir():
        ledger.unlink()
    alone = host.json("history")
    assert (alone["jobs"], alone["failures"]) == (served["jobs"], served["failures"])
    assert max(dram_samples(alone)) == peak
    assert host.json("history", "--chip", "another")["chips"] == []
    text = host.ttmem("history").stdout
    assert all(part in text for part in (standin.LOCAL, "█", ended["job"], "killed", "out_of_memory"))
    assert host.json("why", ended["job"])["failures"][0]["verdict"] == "too_large"
    assert host.json("report", job.pid)["chips"][0]["memory"]["dram"]["peak_bytes"] == peak


def test_telemetry_is_on_disk_when_the_daemon_is_killed(host):
    Driver(host.sysroot, "n150")[0].set(temp1_input=61500)
    daemon = Daemon(host)
    database = sqlite3.connect(f"file:{host.folder}/state/history.db?mode=ro", uri=True)
    until(lambda: database.execute("SELECT max(temperature_celsius) FROM samples").fetchone()[0])
    daemon.kill()
    database.close()
    sample = host.json("history", "--since", "10m")["chips"][0]["samples"][-1]
    assert sample["temperature_celsius"] == 61.5
    assert 0 <= time.time() - sample["time"] < 600


def test_errors_name_their_cause(host):
    assert "`ttmem daemon` records it" in host.ttmem("history", status=1).stderr
    assert "soon" in host.ttmem("history", "--since", "soon", status=2).stderr
    path = host.folder / "state/history.db"
    path.parent.mkdir()
    path.write_text("my notes")
    assert "is not a ttmem history" in host.ttmem("history", status=1).stderr
    notices = json.dumps(Daemon(host).status()["notices"])
    assert "history has stopped" in notices
    assert path.read_text() == "my notes"
