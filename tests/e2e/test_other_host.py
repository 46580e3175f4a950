"""`ttmem --host URL`. The daemon has a Host of its own, so that nothing can be answered locally."""

import contextlib
import json
import socket
import threading

import pytest
import yaml
from harness.certificate import make_certificate
from harness.daemon import Daemon
from harness.host import GIB, MIB, ROOT, TTMEM, Host
from harness.standin import DRAM, L1, Job
from harness.sysfs import Driver
from harness.tmux import Tmux

TOKEN = "0123456789abcdef"


@pytest.fixture
def far():
    with Host() as made:
        made.script(TOKEN, "token")
        yield made


def serve_tls(far, name="IP:127.0.0.1"):
    """With the DaemonSet's own arguments, but for the address and the folder."""
    make_certificate(far, name)
    manifest = yaml.safe_load((ROOT / "deploy/kubernetes/daemonset.yaml").read_text())
    _, *flags = manifest["spec"]["template"]["spec"]["containers"][0]["args"]
    flags = [flag.replace("0.0.0.0:8443", "127.0.0.1:0").replace("/etc/ttmem/secret/", "") for flag in flags]
    return Daemon(far, *(flag for flag in flags if not flag.startswith("--legacy-socket")))


def test_read_commands_give_what_the_host_itself_gives(host, far):
    daemon = serve_tls(far)
    job = Job(far)
    job("alloc", DRAM, 5 * MIB)
    job("alloc", DRAM, 2 * GIB)
    token = host.script(f"\ufeff{TOKEN}\r\n", "token")
    there = ("--host", daemon.url, "--token-file", token, "--ca-file", far.folder / "tls.crt")

    assert host.json()["processes"] == []
    assert [each["pid"] for each in host.json(*there)["processes"]] == [job.pid]
    assert host.ttmem(*there, "-L").stdout == far.ttmem("-L").stdout
    assert host.json(*there, "map", job.pid) == far.json("map", job.pid)
    assert host.json("why", *there)["failures"][0]["verdict"] == "too_large"
    assert [each["used_bytes"] for each in host.json(*there, "buffers")["buffers"]] == [12 * 5 * MIB]
    assert host.json(*there, "report")["processes"][0]["pid"] == job.pid
    assert host.json(*there, "leaks", job.pid)["leaks"] == []
    assert "failures" in host.json(*there, "history")
    host.ttmem(*there, "diff", job.pid, job.pid)
    host.ttmem(*there, "export", job.pid, "-o", "report.html")
    assert "standin_job" in (host.folder / "report.html").read_text()

    terminal = Tmux(host)
    terminal.enter(TTMEM, "top", *there)
    terminal.wait(str(job.pid))

    near = Job(host)
    assert "no tracked job has had pid" in host.ttmem(*there, "report", near.pid, status=1).stderr

    watch = host.start(*host.ttmem(*there).args, "--json", "-w", "-r", "20")
    assert watch.hear()["chips"]
    daemon.kill()
    lost = next(status for status in map(json.loads, watch.stdout) if "unreachable" in str(status["notices"]))
    assert lost["chips"] == []


def test_events_are_those_that_the_host_itself_gives(host, far):
    daemon = Daemon(far, "--listen", "127.0.0.1:0", "--token-file", "token")
    there = ("--host", daemon.url, "--token-file", far.folder / "token")
    job = Job(far)
    job("alloc", DRAM, 5 * MIB)
    of_one = host.start(TTMEM, *there, "events", job.pid, "--json")
    assert of_one.hear()["used_bytes"] == 12 * 5 * MIB
    of_all = host.start(TTMEM, *there, "events", "--kind", "l1")
    assert of_all.stdout.readline().split()[:2] == ["Seconds", "PID"]

    other = Job(far)
    other("alloc", DRAM, MIB)
    other("alloc", L1, 2048)
    assert of_all.stdout.readline().split()[1:4] == [str(other.pid), "allocate", "L1"]
    for _ in range(2500):  # More than a page of events.
        job("free", DRAM, job("alloc", DRAM, MIB)["address"])
    job.process.finish()
    assert sum('"event":"allocate"' in line for line in of_one.stdout) == 2500
    assert of_one.wait() == 0
    for flags in ((), ("--json",), ("--kind", "l1"), ("--skip-frames", "main", "--skip-frames", "*job.cpp")):
        assert (
            host.ttmem(*there, "events", job.pid, *flags).stdout
            == far.ttmem("events", job.pid, *flags).stdout
        )

    daemon.stop()
    assert of_all.wait() == 1
    assert daemon.url.removeprefix("http://") in of_all.errors()


def test_wait_names_the_chips_that_are_free_there(host, far):
    driver = Driver(far.sysroot, "t3000")
    for device in (0, 1, 3):
        driver[device].hold(far.start("sleep", 600).pid)
    there = ("--host", Daemon(far, "--listen", "127.0.0.1:0").url)
    assert host.ttmem(*there, "wait", env={"TT_VISIBLE_DEVICES": "0"}).stdout == "2\n"
    assert "(2 free)" in host.ttmem(*there, "wait", "-n", 3, "-t", "10ms", status=1).stderr
    assert list(host.ledgers.iterdir()) == []


def test_each_obstacle_is_named(host, far):
    daemon = serve_tls(far)
    trust = ("--ca-file", far.folder / "tls.crt")

    def refusal(*arguments, status=1):
        result = host.ttmem("--host", *arguments, status=status)
        assert result.stdout == ""
        return result.stderr

    assert "has a bad certificate: self" in refusal(daemon.url)
    assert "cannot read PEM certificates" in refusal(daemon.url, "--ca-file", "missing")
    assert "token is wrong" in refusal(daemon.url, *trust, "--token-file", host.script("x" * 16, "token"))
    assert "needs a token" in refusal(daemon.url, *trust, "why")
    assert "needs a token" in refusal(daemon.url, *trust, "events")
    assert "https://" in refusal(daemon.url.replace("https", "http"))
    assert "answered 404" in refusal(daemon.url + "/elsewhere", *trust)
    assert "cannot work through --host" in refusal(daemon.url, "doctor", status=2)
    assert "only names the free chips" in refusal(daemon.url, "wait", "--", "true", status=2)
    assert "--remote" in refusal(daemon.url, "--remote", status=2)
    for url in ("", "127.0.0.1:1", "http://", "http://127.0.0.1:99999", "ftp://127.0.0.1", "http://a b"):
        assert "URL" in refusal(url, status=2)
    daemon.stop()

    daemon = serve_tls(far, "DNS:elsewhere.invalid")
    assert "bad certificate: IP address mismatch" in refusal(daemon.url, *trust)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "is unreachable: Connection refused" in refusal(url)
        assert "is unreachable" in host.ttmem("fleet", "--prometheus", url, status=1).stderr


@contextlib.contextmanager
def answering(answer):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as connection:
                connection.recv(1 << 16)
                connection.sendall(answer)

        server.settimeout(60)
        thread = threading.Thread(target=serve)
        thread.start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
        thread.join()


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        (b"SSH-2.0-OpenSSH_9.2\r\n\r\n", "did not answer in HTTP"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{", "closed the connection"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", "is larger than"),
        (b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<html>", "does not answer as a ttmem daemon"),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 502 X\r\n\r\n\x1b[2Jdown", "answered 502: \\x1b[2Jdown"),
        (b"HTTP/1.1 503 X\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nbu\r\n2\r\nsy\r\n0\r\n\r\n", "503: busy"),
    ],
)
def test_a_server_that_is_no_daemon(host, answer, named):
    with answering(answer) as url:
        assert named in host.ttmem("--host", url, status=1).stderr
