"""`ttmem history`, on what a daemon recorded of stand-in jobs."""

import contextlib
import json
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import released, standin
from harness.daemon import Daemon
from harness.descriptor import DESCRIPTOR
from harness.host import MIB, TTMEM, Host, until
from harness.reporter import DRAM, Reporter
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
    assert [chip["id"] for chip in host.json("history", "-d", 0)["chips"]] == [standin.LOCAL]
    assert "there is no chip '7'" in host.ttmem("history", "-d", 7).stderr
    job.process.kill()
    served = until(lambda: (history := host.json("history"))["jobs"] and history)

    (ended,), (failure,) = served["jobs"], served["failures"]
    assert (ended["pid"], ended["state"], ended["peak_bytes"]["dram"]) == (job.pid, "killed", peak)
    assert (failure["job"], failure["cause"], failure["kind"]) == (ended["job"], "out_of_memory", "dram")
    assert failure["verdict"] == host.json("why", ended["job"])["failures"][0]["verdict"]
    assert f" {failure['verdict']} " in host.ttmem("history").stdout

    daemon.stop()
    for ledger in host.ledgers.iterdir():
        ledger.unlink()
    alone = host.json("history")
    assert (alone["jobs"], alone["failures"]) == (served["jobs"], served["failures"])
    assert max(dram_samples(alone)) == peak
    assert host.json("history", "--chip", "another")["chips"] == []
    text = host.ttmem("history").stdout
    assert all(part in text for part in (standin.LOCAL, "█", ended["job"], "killed", "too_large", " DRAM  "))
    assert host.json("why", ended["job"])["failures"][0]["verdict"] == "too_large"
    assert host.json("report", job.pid)["chips"][0]["memory"]["dram"]["peak_bytes"] == peak


def test_a_spike_below_an_old_peak_is_kept(host):
    job = Reporter(host)
    job("alloc", 0, 9 * MIB, DRAM, 1)
    job("free", 0, 1)
    job("alloc", 0, MIB, DRAM, 2)
    Daemon(host)
    job("churn", 0, 4 * MIB, 2, 0)
    assert until(lambda: set(dram_samples(host.json("history", "--since", "10m"))) - {MIB}) == {5 * MIB}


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


def kill_daemons(seed, kills, longest):
    """Yields, after each kill, how many seconds of the daemon's life are missing from the history."""
    moments = random.Random(seed)
    with Host() as host:
        Driver(host.sysroot, "n300")
        path = host.folder / "state/history.db"
        for _ in range(kills):
            started = time.time()
            daemon = host.start(TTMEM, "daemon", "--legacy-socket", host.folder / "legacy.sock")
            until(path.exists)
            time.sleep(longest * moments.random())
            assert daemon.poll() is None, daemon.errors()
            killed = time.time()
            daemon.end()
            chips = host.json("history", "--since", "10m")["chips"]
            with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
                assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            yield killed - max([started] + [chip["samples"][-1]["time"] for chip in chips])


def test_the_history_opens_after_each_of_50_kills():
    assert len(list(kill_daemons(seed=1, kills=50, longest=0.06))) == 50


@pytest.mark.full
def test_50_kills_lose_at_most_5_seconds_each():
    with ThreadPoolExecutor(10) as pool:
        losses = sum(pool.map(lambda seed: list(kill_daemons(seed, kills=5, longest=12)), range(10)), [])
    assert max(losses) <= 5


def test_a_full_disk_stops_the_history_and_nothing_else(host):
    state = host.folder / "state"
    state.mkdir()
    mounting = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=1m none "$0" && exec "$@"', state]
    if host.execute(*mounting, "true", status=None).returncode != 0:
        pytest.skip("this machine allows no private mount")
    daemon = Daemon(host, wrapper=mounting)
    filler = Path(f"/proc/{daemon.pid}/root{state}/filler")
    with pytest.raises(OSError, match="No space left"):
        filler.write_bytes(bytes(MIB))

    job = standin.Job(host)
    until(lambda: daemon.status()["counters"]["history_lost_samples"] >= 2)
    job("alloc", standin.DRAM, MIB)
    until(lambda: daemon.status()["chips"][0]["memory"]["dram"]["used_bytes"])
    assert "history has stopped" in json.dumps(host.json("status")["notices"])
    assert "disk is full" in daemon.log()

    filler.unlink()
    until(lambda: any(dram_samples(host.json("history"))))
    assert not any("history" in notice for notice in daemon.status()["notices"])


def test_a_history_of_the_first_release_is_read_as_it_is_and_then_migrated(host: Host) -> None:
    path = released.unpack_history(host.folder)
    content = path.read_bytes()

    def read() -> tuple[list, list]:
        history = host.json("history")
        assert max(dram_samples(history)) == released.PEAK
        assert [job["state"] for job in history["jobs"][-2:]] == ["killed", "exited"]
        assert [failure["site"]["line"] for failure in history["failures"]] == [10, 10]
        assert host.json("why", released.FINISHED_JOB)["failures"][0]["verdict"] == "too_large"
        return history["jobs"][-2:], history["failures"]

    as_it_is = read()
    assert path.read_bytes() == content
    daemon = Daemon(host)
    standin.Job(host).process.finish()
    until(lambda: len(host.json("history")["jobs"]) == 3)
    assert read() == as_it_is
    daemon.stop()
    assert read() == as_it_is
    with contextlib.closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


def test_fifty_distinct_failures_count_as_fifty(host: Host) -> None:
    daemon = Daemon(host)
    job = standin.Job(host)
    for number in range(50):
        job("alloc", standin.DRAM, (1 << 40) + number * MIB)
        if number == 4:
            until(lambda: len(host.json("history")["failures"]) == 5)
    job.process.finish()
    history = until(lambda: (found := host.json("history", "-n", 100))["jobs"] and found)
    (ended,) = history["jobs"]
    assert ended["failure_count"] == 50 == len(history["failures"]) + ended["unlisted_failures"]
    sizes = sorted(failure["requested_bytes_per_bank"] for failure in history["failures"])
    assert sizes[:5] == [(1 << 40) + number * MIB for number in range(5)]
    assert ("the list lacks" in host.ttmem("history").stdout) == (ended["unlisted_failures"] > 0)
    daemon.stop()


def test_mock_chips_of_two_jobs_with_one_id_are_two_series(host: Host) -> None:
    Daemon(host)
    descriptor = host.script(DESCRIPTOR.format(chip_id=0xC0FFEE), "cluster.yaml")
    for size in (6, 12):
        source = f"import kit; held = kit.allocator(kit.open_mesh())({size} * kit.MIB); kit.pause()"
        host.start(*host.mock_job(source, board=descriptor, name=f"job{size}.py")).hear()

    def peaks() -> dict[str, int]:
        chips = host.json("history", "--since", "10m", "--chip", "c0ffee")["chips"]
        return {chip["key"]: max(dram_samples({"chips": [chip]})) for chip in chips}

    until(lambda: sorted(peaks().values()) == [6 * MIB, 12 * MIB])
    for key in peaks():
        (chip,) = host.json("history", "--chip", key)["chips"]
        assert (chip["id"], chip["key"]) == ("c0ffee", key) and key in host.ttmem("history").stdout


def test_jobs_that_make_room_are_counted_and_told(host: Host) -> None:
    path = released.unpack_history(host.folder)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "UPDATE jobs SET record = zeroblob(?), uid = 7, user = 'ana' WHERE pid = 25425", (MIB,)
        )
    daemon = Daemon(host, config='history.max_size = "1MiB"')
    standin.Job(host).process.finish()
    until(lambda: daemon.status()["counters"]["history_evicted_jobs"] == 1)
    daemon.stop()
    history = host.json("history")
    assert history["jobs"][-1]["job"] == released.FINISHED_JOB
    (notice,) = history["notices"]
    assert notice.startswith("1 job of ana had to make room") and notice in host.ttmem("history").stdout


def test_errors_name_their_cause(host):
    assert "'ttmem daemon' records it" in host.ttmem("history", status=1).stderr
    assert "soon" in host.ttmem("history", "--since", "soon", status=2).stderr
    path = host.folder / "state/history.db"
    path.parent.mkdir()
    path.write_text("my notes")
    assert "is not a ttmem history" in host.ttmem("history", status=1).stderr
    notices = json.dumps(Daemon(host).status()["notices"])
    assert "history has stopped" in notices
    assert path.read_text() == "my notes"


def test_a_remote_chip_has_its_name_of_the_status_after_it_has_gone(host):
    Driver(host.sysroot, "n300")
    daemon = Daemon(host)
    local, remote = (chip["name"] for chip in daemon.status()["chips"])
    until(lambda: [chip["name"] for chip in host.json("history")["chips"]] == [local, remote])
    daemon.stop()
    text = host.ttmem("history", "--chip", remote, env={"TTMEM_SYSROOT": str(host.folder)}).stdout
    assert remote.endswith("R") and f"  {remote} " in text
