"""Who is who, and who may see what."""

import json
import os
import shutil
import socket
import stat
import sys

import pytest
from harness.certificate import make_certificate
from harness.daemon import Daemon
from harness.host import MIB, TTMEM, line_of, until
from harness.reporter import DRAM, TEST_CLIENT, Reporter
from harness.sysfs import Driver
from harness.users import ANA, BEN, STAFF, acting_as, needs_root, run_as

TOKEN = "0123456789abcdef0123456789abcdef"
DETAIL = ["/api/v1/buffers", "/api/v1/leaks", "/api/v1/failures", "/api/v1/map"]

JOB = """
    import contextlib, sys
    import kit
    mesh = kit.open_mesh()
    alloc = kit.allocator(mesh)
    weights = alloc(int(sys.argv[1]) * kit.MIB)  # the weights
    planted = [eval(compile("alloc(kit.MIB)", name, "eval")) for name in sys.argv[2:]]
    kit.pause()
    with contextlib.suppress(RuntimeError):
        alloc(64 * kit.GIB)
    kit.pause(truth=kit.truth(mesh))
"""


def detail_paths(pid):
    return [f"/api/v1/processes/{pid}", f"/model/v1/jobs/{pid}", *(f"{path}?job={pid}" for path in DETAIL)]


def start_ttnn_job(host, uid, *arguments, prefix=()):
    home = host.folder / f"home{uid}"
    home.mkdir()
    os.chown(home, uid, uid)
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "TTMEM_STATE_DIR": str(home)}
    command = [*prefix, *run_as(uid), *host.mock_job(JOB, name=f"job{uid}.py"), *arguments]
    return host.start(*command, env=env, cwd=home)


def events_until(events, last):
    seen = []
    for name, data in events:
        seen.append((name, data))
        if name == last:
            break
    return seen


@needs_root
def test_two_users_ttnn_jobs_one_of_them_in_its_own_namespaces(host):
    config = f'access.admin_group = "{STAFF}"\nlimits.patience = "1h"'  # Events are read only at the end.
    daemon = Daemon(host, "--listen", "127.0.0.1:0", config=config)
    secret = host.script("alloc(kit.MIB)  # root's secret", "secret.py")
    public = host.script("alloc(kit.MIB)  # anyone's text", "public.py")
    secret.chmod(0o600)
    (host.folder / "link.py").symlink_to(secret)
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    jobs = {
        ANA: start_ttnn_job(host, ANA, 24, secret, host.folder / "link.py", public),
        BEN: start_ttnn_job(host, BEN, 48, prefix=container),
    }
    for job in jobs.values():
        job.hear()
    with acting_as(BEN):
        bens_events = daemon.events()
    told = {}
    for uid, job in jobs.items():
        job.resume()
        told[uid] = job.hear()

    # Everyone sees the totals, and who holds them.
    with acting_as(BEN):
        processes = {process["uid"]: process for process in daemon.status()["processes"]}
    for uid, process in processes.items():
        memory = process["chips"][0]["memory"]["dram"]
        assert (memory["used_bytes"], memory["quality"]) == (
            told[uid]["truth"]["dram"]["used_bytes"],
            "exact",
        )
        assert process["user"] == str(uid)
        assert f"{sys.executable} {host.folder}/job{uid}.py" in process["command"]
    ana, ben = processes[ANA], processes[BEN]
    assert (ana["pid"], ana["namespace_pid"]) == (told[ANA]["pid"], None)
    assert ben["namespace_pid"] == told[BEN]["pid"] != ben["pid"]
    assert os.getpgid(ben["pid"]) == jobs[BEN].pid

    # Detail is for the owner, root and the group.
    for uid, groups, allowed in ((ANA, [], True), (0, [], True), (BEN, [STAFF], True), (BEN, [], False)):
        with acting_as(uid, groups):
            for path in detail_paths(ana["pid"]) + detail_paths(ana["job"]):
                assert daemon.request(path).status == (200 if allowed else 403), (uid, path)
            for path in ("/api/v1/buffers", "/api/v1/failures", "/api/v1/leaks?older_than=0s", "/api/v1/map"):
                assert (f'job{ANA}.py"' in daemon.request(path).text) == allowed, (uid, path)
    with acting_as(BEN):
        assert [failure["pid"] for failure in daemon.get("/api/v1/failures")["failures"]] == [ben["pid"]]
        assert [failure["pid"] for failure in daemon.get("/api/v1/history")["failures"]] == [ben["pid"]]
    assert len(daemon.get("/api/v1/history")["failures"]) == 2
    assert daemon.get("/api/v1/history", tcp=True)["failures"] == []

    # Source lines are read with the owner's rights, whoever asks.
    everything = daemon.request(f"/model/v1/jobs/{ana['pid']}").text
    assert "secret.py" in everything and "link.py" in everything
    assert "anyone's text" in everything
    assert "root's secret" not in everything

    # The commands say the same.
    program = shutil.copy(TTMEM, host.folder)
    as_ben = [*run_as(BEN, reads_all=False), program]
    assert f"belongs to {ANA}" in host.execute(*as_ben, "buffers", ana["pid"], status=1).stderr
    (failure,) = json.loads(host.execute(*as_ben, "why", "--json").stdout)["failures"]
    assert (failure["pid"], failure["verdict"]) == (ben["pid"], "too_large")
    assert failure["holders"][0]["site"]["line"] == line_of(host.folder / f"job{BEN}.py", "# the weights")

    jobs[BEN].end()
    failures = [data for name, data in events_until(bens_events, "job_ended") if name == "failure"]
    assert [failure["pid"] for data in failures for failure in data["failures"]] == [ben["pid"]]


@needs_root
def test_the_rules_hold_for_a_job_that_only_the_history_has(host):
    daemon = Daemon(host, config='history.keep_ended_ledgers = "0s"')
    job = Reporter(host, prefix=run_as(ANA))
    job("alloc", 0, MIB, DRAM, 1)
    job.child.end()
    until(lambda: not any(host.ledgers.iterdir()))
    for uid, status in ((ANA, 200), (BEN, 403)):
        with acting_as(uid):
            assert {daemon.request(path).status for path in detail_paths(job.pid)} == {status}
            assert daemon.request("/model/v1/latest-job").status == (200 if uid == ANA else 404)
    with acting_as(BEN), pytest.raises(PermissionError):
        (host.folder / "state/history.db").read_bytes()


@needs_root
def test_a_ledger_in_a_containers_private_shm_is_found_through_the_driver(host):
    driver = Driver(host.sysroot, "n150")
    daemon = Daemon(host)
    private = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "sh"]
    env = {"TT_ALLOC_TRACKING_ENABLED": "1", "TTMEM_DIR": "/dev/shm", "SLURM_JOB_ID": "77"}
    env |= {"KUBERNETES_SERVICE_HOST": "x", "POD_NAME": "serve-0", "POD_NAMESPACE": "research"}
    job = Reporter(host, prefix=[*private, *run_as(ANA)], env=env)
    job("alloc", 0, 7 * MIB, DRAM, 1)
    assert daemon.status()["processes"] == []

    driver[0].hold(job.pid)
    (process,) = until(lambda: [p for p in daemon.status()["processes"] if p["source"] == "ledger"])
    assert (process["pid"], process["uid"]) == (job.pid, ANA)
    assert (process["pod"], process["pod_namespace"], process["slurm_job"]) == ("serve-0", "research", "77")
    assert process["chips"][0]["memory"]["dram"]["used_bytes"] == 7 * MIB
    (alone,) = host.json("status", env={"TTMEM_SOCKET": str(host.folder / "no-daemon")})["processes"]
    assert (alone["source"], alone["job"]) == ("ledger", process["job"])

    job.child.end()
    driver[0].hold()
    (past,) = until(lambda: daemon.get("/api/v1/history")["jobs"])
    assert (past["pid"], past["pod"]) == (job.pid, "serve-0")
    until(lambda: daemon.status()["processes"] == [])


@needs_root
def test_a_process_that_inherits_a_dead_jobs_pid_is_not_taken_for_it(host):
    script = f"""
        echo 99 >/proc/sys/kernel/ns_last_pid
        TT_ALLOC_TRACKING_ENABLED=1 {TEST_CLIENT} <{host.script("alloc 0 4096 0 1", "commands")}
        echo 99 >/proc/sys/kernel/ns_last_pid
        SLURM_JOB_ID=5 sleep 600 &
        [ $! = 100 ] && exec "$@"
    """
    daemon = Daemon(host, wrapper=["unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", script, "sh"])
    assert daemon.status()["processes"] == []
    (past,) = daemon.get("/api/v1/history")["jobs"]
    assert (past["pid"], past["command"], past["slurm_job"]) == (100, str(TEST_CLIENT), None)


@needs_root
def test_the_sockets_can_be_limited_to_a_group(host):
    daemon = Daemon(host, config=f'sockets.group = "{STAFF}"')
    for path in (host.socket, daemon.legacy_socket):
        assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) == (0o660, STAFF)
        with acting_as(ANA), socket.socket(socket.AF_UNIX) as outsider, pytest.raises(PermissionError):
            outsider.connect(str(path))
    with acting_as(ANA, [STAFF]):
        assert daemon.status()["schema"] == 1


@needs_root
def test_one_users_flood_of_queries_leaves_the_others_alone(host):
    daemon = Daemon(host, config="limits.queries_per_second = 2")
    with acting_as(ANA):
        answers = (daemon.request("/api/v1/status") for _ in range(1000))
        refusal = next(answer for answer in answers if answer.status != 200)
        assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1")
        assert daemon.request("/healthz").status == 200
    with acting_as(BEN):
        assert daemon.status()["counters"]["http_rate_limited"] == 1
    with acting_as(ANA):
        until(lambda: daemon.request("/api/v1/status").status == 200)


@needs_root
def test_at_the_limit_on_all_connections_an_idle_one_gives_way_and_a_busy_one_does_not(host):
    daemon = Daemon(host, config='limits.connections = 2\nlimits.patience = "1h"')
    idle = daemon.connect()
    with acting_as(ANA):
        idle.connect()
        streams = [daemon.events()]
    with acting_as(BEN):
        streams.append(daemon.events())
    assert idle.sock.recv(1) == b""
    late = daemon.connect()
    late.connect()
    assert late.sock.recv(4096).startswith(b"HTTP/1.1 503 ")
    for stream in streams:
        counters = next(
            data["counters"] for _, data in stream if "http_connections_refused" in data["counters"]
        )
        assert (counters["http_connections_evicted"], counters["http_connections_refused"]) == (1, 1)
    for connection in (idle, late):
        connection.close()


def test_another_loopback_address_gives_no_new_share_of_the_limits(host):
    daemon = Daemon(host, "--listen", "127.0.0.1:0", config="limits.connections_per_user = 1")
    stream = daemon.events(tcp=True)
    second = daemon.connect(tcp=True)
    second.source_address = ("127.0.0.2", 0)
    second.connect()
    assert second.sock.recv(4096).startswith(b"HTTP/1.1 503 ")
    second.close()
    assert next(stream)[0] == "status"


def test_on_loopback_totals_are_open_and_detail_needs_the_token(host):
    daemon = Daemon(host, "-v", "--listen", "localhost:0", "--token-file", host.script(TOKEN + "\n", "token"))
    job = Reporter(host)
    job("alloc", 0, MIB, DRAM, 1)
    assert daemon.get("/api/device/0/stats", tcp=True)["dram_allocated"] == MIB
    for path in [*DETAIL, *detail_paths(job.pid), "/model/v1/latest-job"]:
        for token, status in ((None, 401), (TOKEN[:-1], 401), (TOKEN[:-1] + "0", 401), (TOKEN, 200)):
            assert daemon.request(path, tcp=True, token=token).status == status, path
    assert daemon.request("/api/v1/status", tcp=True, token="wrong").json == {"error": "the token is wrong"}
    assert len(daemon.get(f"/api/v1/buffers?token={TOKEN}", tcp=True)["buffers"]) == 1
    assert TOKEN not in daemon.log()


def test_with_no_token_configured_tcp_never_gives_detail(host):
    daemon = Daemon(host, "--listen", "127.0.0.1:0")
    for header in ("", "Bearer ", "Bearer x", "Basic eDp4"):
        assert (
            daemon.request("/api/v1/buffers?token=", tcp=True, headers={"Authorization": header}).status
            == 401
        )


def test_a_foreign_host_header_is_refused(host):
    daemon = Daemon(host, "--listen", "127.0.0.1:0", config='http.allowed_hosts = ["node7.example.com"]')
    names = dict.fromkeys(["localhost:80", "127.0.0.1", "[::1]:80", "NODE7.example.com:443"], 200)
    names |= dict.fromkeys(
        ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "192.0.2.1"], 403
    )
    for name, status in names.items():
        assert daemon.request("/api/v1/status", tcp=True, headers={"Host": name}).status == status, name


def test_a_flag_allows_a_name_and_the_token_allows_any(host):
    flags = (
        "--token-file",
        host.script(TOKEN, "token"),
        "--allowed-host",
        "a.example",
        "--allowed-host=b.example",
    )
    daemon = Daemon(host, "--listen", "127.0.0.1:0", *flags)

    def status(name, token=None):
        return daemon.request("/metrics", tcp=True, token=token, headers={"Host": name}).status

    assert (status("a.example"), status("b.example:80"), status("node7.example.com", TOKEN)) == (
        200,
        200,
        200,
    )
    assert status("node7.example.com") == status("node7.example.com", "x" * len(TOKEN)) == 403
    assert status(socket.gethostname() + ".evil.example") == 403
    assert (
        "no scheme, port"
        in host.ttmem("daemon", "--legacy-socket", "none", "--allowed-host", "a:80", status=2).stderr
    )


def test_any_other_address_needs_a_token_for_everything_and_tls_unless_waived(host):
    listen = ("--listen", "0.0.0.0:0")
    token = ("--token-file", host.script(TOKEN, "token"))
    tls = ("--tls-certificate", "tls.crt", "--tls-key", "tls.key")

    def refused(*flags, status=2):
        return host.ttmem(
            "daemon", "--legacy-socket", "none", *listen, *flags, status=status, timeout=60
        ).stderr

    assert "needs a token" in refused("--allow-plaintext")
    assert "needs TLS" in refused(*token)
    assert "16 to 1024" in refused("--token-file", host.script("short", "short"))
    assert "cannot read tls.crt" in refused(*token, *tls, status=1)
    make_certificate(host)
    assert "is not the key of" in refused(*token, *tls[:3], "tls.crt", status=1)

    for flags, scheme in ((["--allow-plaintext"], "http:"), (tls, "https:")):
        daemon = Daemon(host, *listen, *token, *flags)
        daemon.certificate = host.folder / "tls.crt"
        assert daemon.url.startswith(scheme)
        assert daemon.request("/healthz", tcp=True).status == 200
        for path in ("/api/v1/status", "/api/v1/events", "/api/v1/history", "/api/device/0/stats"):
            assert daemon.request(path, tcp=True).status == 401
        assert daemon.get("/api/v1/status", tcp=True, token=TOKEN)["schema"] == 1
        if scheme == "https:":
            daemon.url = daemon.url.replace("https:", "http:")
            with pytest.raises(ConnectionError):
                daemon.request("/healthz", tcp=True)
            until(lambda daemon=daemon: daemon.status()["counters"].get("http_tls_failures"))
        daemon.stop()
