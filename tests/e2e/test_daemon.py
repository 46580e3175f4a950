"""The daemon's life: starting, stopping, its configuration, and following jobs that come and go."""

import os
import re
import signal
import socket
import stat
import threading
from pathlib import Path

import pytest
from harness.daemon import Daemon
from harness.host import MIB, ROOT, TTMEM, until
from harness.reporter import DRAM, L1, Reporter
from harness.sysfs import Driver


def used(status, kind="dram"):
    """The bytes of each process on its first chip, by pid."""
    return {p["pid"]: p["chips"][0]["memory"][kind]["used_bytes"] for p in status["processes"] if p["chips"]}


def refused(host, *flags, status=2, **options):
    flags = flags if "--legacy-socket" in flags else ("--legacy-socket", "none", *flags)
    return host.ttmem("daemon", *flags, status=status, timeout=60, **options).stderr


def test_an_idle_job_is_exact_whenever_the_daemon_starts(host):
    job = Reporter(host)
    job("fill", 0, MIB, DRAM, 1, 300)
    job("churn", 0, MIB, 400_000, 0)  # More events than the ledger keeps.
    for step, how in enumerate((signal.SIGKILL, signal.SIGTERM, signal.SIGKILL)):
        daemon = Daemon(host)
        status = daemon.status()
        assert used(status) == {job.pid: (300 - step) * MIB}
        memory = status["processes"][0]["chips"][0]["memory"]["dram"]
        assert (memory["quality"], memory["peak_bytes"]) == ("exact", 301 * MIB)
        daemon.stop(how)
        job("free", 0, 1 + step)


def test_all_that_a_killed_process_held_is_gone_from_the_next_answer(host):
    Driver(host.sysroot, "n150")
    daemon = Daemon(host)
    victim, survivor = Reporter(host), Reporter(host)
    survivor("alloc", 0, MIB, DRAM, 1)
    for command in (("alloc", 0, 8 * MIB, DRAM, 1), ("alloc", 0, 4096, L1, 2), ("cb", 0, 2048, 3)):
        victim(*command)
    victim("kernel", 0, 50_000, 0, 4)

    def held():
        (chip,) = daemon.status()["chips"]
        memory = [chip["memory"][kind]["used_bytes"] for kind in ("dram", "l1")]
        return [*memory, chip["program_buffers"]["bytes_per_core"], chip["kernels"]["application_bytes"]]

    assert held() == [9 * MIB, 4096, 2048, 50_000]
    victim.child.end()
    assert held() == [MIB, 0, 0, 0]
    assert used(daemon.status()) == {survivor.pid: MIB}


def test_the_drivers_chips_and_holders_are_listed(host):
    driver = Driver(host.sysroot, "n300")
    holder = host.start("sleep", "600")
    driver[0].hold(holder.pid)
    status = Daemon(host).status()
    assert [chip["name"] for chip in status["chips"]] == ["26190302b", "36190302bR"]
    (process,) = status["processes"]
    assert (process["pid"], process["command"], process["uid"]) == (holder.pid, "sleep 600", os.getuid())
    memory = process["chips"][0]["memory"]["dram"]
    assert (memory["quality"], memory["used_bytes"]) == ("untracked", None)


def test_commands_use_the_daemon_when_it_answers_and_work_alone_when_not(host):
    job = Reporter(host)
    job("alloc", 0, 3 * MIB, DRAM, 1)
    blind = {"TTMEM_DIR": str(host.sysroot)}  # With this, only the daemon can know of the job.
    daemon = Daemon(host)
    assert used(host.json("status", env=blind)) == {job.pid: 3 * MIB}
    assert used(host.json("report", job.pid, env=blind)) == {job.pid: 3 * MIB}
    assert "no tracked job has had pid 1" in host.ttmem("report", 1, env=blind, status=1).stderr

    daemon.process.send_signal(signal.SIGSTOP)
    assert used(host.json("status")) == {job.pid: 3 * MIB}
    daemon.kill()
    assert host.socket.exists()
    assert used(host.json("status")) == {job.pid: 3 * MIB}
    assert used(host.json("status", env=blind)) == {}


def test_an_ended_ledger_is_removed_once_the_history_has_it(host):
    daemon = Daemon(host, config='history.keep_ended_ledgers = "0s"')
    running, ended = Reporter(host), Reporter(host)
    running("alloc", 0, MIB, DRAM, 1)
    ended("alloc", 0, 5 * MIB, DRAM, 1)
    assert len(list(host.ledgers.iterdir())) == 2
    ended.child.end()
    until(lambda: len(list(host.ledgers.iterdir())) == 1)
    (process,) = daemon.get(f"/api/v1/processes/{ended.pid}")["processes"]
    assert process["chips"][0]["memory"]["dram"]["peak_bytes"] == 5 * MIB
    assert used(daemon.status()) == {running.pid: MIB}


def test_a_restart_keeps_what_was_known_of_a_job_that_has_just_ended(host):
    daemon = Daemon(host)
    job = Reporter(host, env={"TT_ALLOC_TRACKING_ENABLED": "1", "SLURM_JOB_ID": "77"})
    job("alloc", 0, MIB, DRAM, 1)
    until(lambda: "job started" in daemon.log())
    job.child.end()
    (before,) = until(lambda: daemon.get("/api/v1/history")["jobs"])
    assert before["slurm_job"] == "77"
    daemon.stop()
    assert Daemon(host).get("/api/v1/history")["jobs"] == [before]


def test_ledgers_that_shrink_or_lie_cost_only_their_owner(host):
    daemon = Daemon(host, config="limits.queries_per_second = 100000")
    victim = Reporter(host)
    victim("fill", 0, 4096, DRAM, 1, 5000)
    (ledger,) = host.ledgers.iterdir()
    content = ledger.read_bytes()
    bystander = Reporter(host)
    bystander("alloc", 1, MIB, DRAM, 1)
    assert used(daemon.status())[victim.pid] == 5000 * 4096
    (host.ledgers / "ttmem.garbage").write_bytes(content[:64] + b"\xff" * MIB)
    os.mkfifo(host.ledgers / "ttmem.fifo")
    done = threading.Event()

    def shrink_and_restore():
        with ledger.open("r+b", buffering=0) as file:
            while not done.is_set():
                for size in (len(content) // 2, 4096, 0):
                    file.truncate(size)
                    done.wait(0.001)
                os.pwrite(file.fileno(), content, 0)

    vandal = threading.Thread(target=shrink_and_restore)
    vandal.start()
    try:
        for _ in range(40):
            assert daemon.request("/api/v1/buffers?limit=1").status == 200
            assert used(daemon.status())[bystander.pid] == MIB
    finally:
        done.set()
        vandal.join()
    assert any(count for name, count in daemon.status()["counters"].items() if "ledger" in name)


@pytest.mark.parametrize("rounds", [6, pytest.param(150, marks=pytest.mark.full)])
def test_it_stays_level_while_busy_jobs_come_and_go(host, rounds):
    daemon = Daemon(host, config='history.keep_ended_ledgers = "0s"')
    process = Path(f"/proc/{daemon.pid}")

    def descriptors_and_kilobytes_after(count):
        for _ in range(count):
            jobs = [Reporter(host) for _ in range(8)]
            for chip, job in enumerate(jobs):
                job.child.resume(f"churn {chip} 4096 6250 12500")  # 100,000 events a second in all.
            for job in jobs:
                job.child.hear()
                job.child.end()
        until(lambda: not any(host.ledgers.iterdir()))
        kilobytes = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]
        return len(os.listdir(process / "fd")), int(kilobytes)

    descriptors, kilobytes = descriptors_and_kilobytes_after(rounds // 3)
    descriptors_later, kilobytes_later = descriptors_and_kilobytes_after(rounds - rounds // 3)
    assert descriptors_later < descriptors + 8  # A file may be open for a moment.
    assert kilobytes_later < kilobytes + 8192
    assert len(daemon.get("/api/v1/history?limit=10000")["jobs"]) == 8 * rounds


def test_sigterm_stops_it_cleanly_and_systemd_is_told(host):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(host.folder / "notify"))
        daemon = Daemon(host, env={"NOTIFY_SOCKET": str(host.folder / "notify")})
        assert manager.recv(100) == b"READY=1"
        assert stat.S_IMODE(host.socket.stat().st_mode) == 0o666
        events = daemon.events()
        assert next(events)[0] == "status"
        assert daemon.stop() == 0
        assert manager.recv(100) == b"STOPPING=1"
    assert {name for name, _ in events} <= {"status"}  # The stream ends.
    assert not host.socket.exists()
    assert not daemon.legacy_socket.exists()
    assert daemon.log().endswith("level=info msg=stopped\n")


def test_it_displaces_neither_a_live_daemon_nor_a_file(host):
    first = Daemon(host)
    elsewhere = {"TTMEM_SOCKET": str(host.folder / "other.sock")}
    assert f"already listening on {host.socket}" in refused(host, status=1)
    message = refused(host, "--legacy-socket", first.legacy_socket, status=1, env=elsewhere)
    assert f"already listening on {first.legacy_socket}" in message
    assert first.request("/healthz").text == "ok\n"
    assert first.legacy_socket.is_socket()

    notes = host.script("precious", "notes.txt")
    assert "is not a socket" in refused(host, "--legacy-socket", notes, status=1, env=elsewhere)
    assert notes.read_text() == "precious"
    assert not (host.folder / "other.sock").exists()
    assert "at most 107 bytes" in refused(
        host, status=1, env={"TTMEM_SOCKET": str(host.folder / ("x" * 200))}
    )


def test_the_log_is_pairs_and_verbose_has_each_event(host):
    daemon = Daemon(host, "-v")
    job = Reporter(host, prefix=["bash", "-c", 'exec -a "$0" "$1"', 'a"b\nlevel=error \x1b[2J'])
    job("alloc", 0, 1, DRAM, 1)
    until(lambda: "job started" in daemon.log())
    job("alloc", 0, 12288, DRAM, 0x40)
    job("free", 0, 0x40)
    job.child.end()
    until(lambda: "job killed" in daemon.log())
    daemon.stop()
    assert re.findall(r"msg=(\w+) .* address=0x40 bytes_per_bank=12288", daemon.log()) == ["allocate", "free"]
    pair = r'\w+=(?:[^\s"]+|"(?:[^"\\]|\\.)*")'
    assert all(re.fullmatch(rf"time=\S+Z level=\w+( {pair})+", line) for line in daemon.log().splitlines())
    assert "\x1b" not in daemon.log()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[http]\n\nlisen = '127.0.0.1:1'",
            "3: http.lisen: there is no such setting; here there can be listen",
        ),
        ("[htp]", "1: htp: there is no such setting"),
        ("[http]\nlisten = 8080", "2: http.listen: must be text in quotes"),
        ("[http]\nlisten = '127.0.0.1:65536'", "2: http.listen: '127.0.0.1:65536' is not an address"),
        ("[http]\nlisten = 127.0.0.1:80", "2: listen: "),
        ("[http]\ntoken_file = 'absent'", "2: http.token_file: cannot read absent: No such file"),
        ("limits.connections = 0", "1: limits.connections: must be a whole number from 1"),
        ("\n[history]\nmax_size = 'lots'", "3: history.max_size: "),
        ("access.admin_group = 'no such group'", "1: access.admin_group: there is no group"),
    ],
)
def test_a_configuration_error_names_its_line_and_key(host, text, message):
    host.script(text, "bad.toml")
    assert f"bad.toml:{message}" in refused(host, "--config", "bad.toml")
    assert not host.socket.exists()


def test_the_example_configuration_works_as_windows_saves_it(host):
    example = (ROOT / "deploy/ttmem.toml").read_text()
    assert Daemon(host, config=example).stop() == 0

    (host.folder / "token").write_bytes(b"\xef\xbb\xbf" + b"t" * 32 + b"\r\n")
    text = re.sub(r"^#(?!tls_)(?=\w)", "", example, flags=re.MULTILINE)
    text = re.sub(r'"/(run/ttmem|etc/ttmem|tmp)/', f'"{host.folder}/', text)
    text = text.replace('"ttmem"', f'"{os.getgid()}"').replace(":8080", ":0")
    (host.folder / "all.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    daemon = Daemon(host, "--config", "all.toml")
    assert daemon.get("/api/v1/leaks", tcp=True, token="t" * 32)["leaks"] == []


def test_the_systemd_unit_is_valid_and_leaves_the_host_visible(host):
    text = (ROOT / "deploy/ttmem.service").read_text()
    unit = host.script(text.replace("/usr/bin/ttmem", str(TTMEM)), "ttmem.service")
    assert "ttmem.service" not in host.execute("systemd-analyze", "verify", unit).stderr
    host.execute("systemd-analyze", "security", "--offline=true", "--threshold=50", unit)
    settings = dict(re.findall(r"^(\w+)=(.*)", text, flags=re.MULTILINE))
    assert settings["Type"] == "notify"
    assert settings["ReadWritePaths"].split() == ["/tmp", "/dev/shm"]
    hiding = {"PrivateTmp", "PrivateDevices", "PrivateUsers", "DynamicUser", "ProtectProc", "ProcSubset"}
    assert not hiding & set(settings)
