"""Secrets reach nobody, and a job's arguments only those who may see its detail."""

import contextlib
import json
import sys
from collections.abc import Callable

import pytest
from harness import legacy, released, standin
from harness.daemon import Daemon
from harness.host import MIB, TTMEM, Child, Host, until
from harness.receiver import Receiver
from harness.sysfs import Driver
from harness.users import ANA, BEN, acting_as, needs_root, run_as

# Every secret has "hush" in it. "private" is no secret, but it is an argument.
ARGUMENTS = ["--api-key", "a hush", "HF_TOKEN=hush", "db://ana:hush@host/x", "--max-tokens", "128", "private"]
MASKED = "--api-key *** HF_TOKEN=*** db://ana:***@host/x --max-tokens 128 private"
FOR_ALL = ["/api/v1/status", "/api/v1/processes", "/metrics?processes=1", "/api/v1/history"]
FORMATS = ["html", "perfetto", "folded", "csv"]

TTNN_JOB = """
    import contextlib
    import kit
    alloc = kit.allocator(kit.open_mesh())
    weights = (alloc(kit.MIB), dict(token="hush"))
    key = alloc(2 * kit.MIB)
    with contextlib.suppress(RuntimeError):
        alloc(64 * kit.GIB)
"""


def start_job(host: Host, *prefix: str) -> Child:
    """A tracked job that holds memory and has failed. It answers the arguments as unknown commands."""
    commands = [f"open {standin.LOCAL}", f"alloc {standin.DRAM} {MIB}", f"alloc {standin.DRAM} {1 << 40}"]
    job = host.start(*prefix, standin.JOB, *ARGUMENTS, env=standin.tracked())
    for _ in ARGUMENTS:
        job.hear()
    for command in commands:
        job.resume(command)
        job.hear()
    return job


def commands(listed: list[dict]) -> list[str]:
    return [entry["command"] for entry in listed]


def test_the_owner_sees_masked_arguments_and_the_ledger_holds_no_more(host: Host) -> None:
    job = start_job(host)
    assert commands(host.json("status")["processes"]) == [f"{standin.JOB} {MASKED}"]
    job.finish()
    report = host.ttmem("report", job.pid, "--json").stdout
    assert MASKED in report and "hush" not in report
    ledgers = [path.read_bytes() for path in host.ledgers.iterdir()]
    assert any(b"private" in data for data in ledgers) and not any(b"hush" in data for data in ledgers)


def test_untracked_holders_and_legacy_clients_are_masked(host: Host) -> None:
    daemon = Daemon(host)
    relay = [sys.executable, "-S", "-c", legacy.RELAY, daemon.legacy_socket]
    client, holder = (host.start(*relay, *ARGUMENTS) for _ in range(2))
    holder.hear()
    Driver(host.sysroot, "n150")[0].hold(holder.pid)
    client.resume(json.dumps([legacy.frame(144, legacy.ALLOC, id=1, size=MIB).hex(), 0]))
    until(lambda: {each["source"] for each in daemon.status()["processes"]} == {"legacy", "driver"})
    assert all(command.endswith(MASKED) for command in commands(daemon.status()["processes"]))


def test_the_log_the_history_webhooks_and_otlp_get_no_secret(host: Host) -> None:
    with Receiver() as hook, Receiver() as collector:
        config = f"""
            [otlp]
            endpoint = "{collector.url}"
            interval = "1s"
            [[alert]]
            when = "failure"
            webhook = "{hook.url}"
        """
        daemon = Daemon(host, config=config)
        job = start_job(host)
        hook.await_alert("failure")
        job.finish()
        until(lambda: any(call.path == "/v1/traces" for call in collector.calls))
        assert commands(until(lambda: host.json("history")["jobs"])) == [f"{standin.JOB} {MASKED}"]
        daemon.stop()
        told = {
            "log": daemon.log().encode(),
            "history": b"".join(path.read_bytes() for path in (host.folder / "state").glob("history.db*")),
            "webhook": b"".join(call.body for call in hook.calls),
            "otlp": b"".join(call.body for call in collector.calls),
        }
    assert [name for name, data in told.items() if b"standin_job" not in data or b"hush" in data] == []


def assert_nothing_tells_a_secret(host: Host, target: str) -> None:
    for command in ("report", "why", "buffers", "leaks", "map"):
        assert "hush" not in host.ttmem(command, target).stdout + json.dumps(host.json(command, target))
    for name in FORMATS:
        host.ttmem("export", target, "-f", name, "-o", "exported")
        assert b"hush" not in (host.folder / "exported").read_bytes()


def test_a_run_file_and_its_exports_hold_no_secret_of_the_command_or_the_source(host: Host) -> None:
    result = host.execute(*host.mock_job(TTNN_JOB, flags=["-o", "job.ttmem", "--json", "-"]), *ARGUMENTS)
    assert "hush" not in result.stdout + result.stderr
    assert b"hush" not in (host.folder / "job.ttmem").read_bytes()
    assert host.json("report", "job.ttmem")["command"].endswith(MASKED)
    report = host.ttmem("report", "job.ttmem").stdout
    assert 'dict(token="***")' in report and "key = alloc(2 * kit.MIB)" in report
    assert_nothing_tells_a_secret(host, "job.ttmem")


def test_records_of_the_first_release_are_masked_as_they_are_read(host: Host) -> None:
    run_file = released.unpack(host.folder, "finished.ttmem")
    released.unpack_history(host.folder)
    assert b"hush-flag" in run_file.read_bytes() and b"hush-source" in run_file.read_bytes()
    assert host.json("report", run_file)["command"] == "python serve.py --api-key ***"
    assert_nothing_tells_a_secret(host, run_file.name)
    assert_nothing_tells_a_secret(host, released.FINISHED_JOB)
    assert commands(host.json("history")["jobs"]) == ["python serve.py --api-key ***"] * 2


def assert_program_alone(daemon: Daemon, job: Child, tcp: bool, caller: Callable) -> None:
    """Of the running job and of the ended one. `caller` makes a context in which to connect."""
    with caller():
        events = daemon.events(tcp)
        assert commands(daemon.get("/api/v1/status", tcp=tcp)["processes"]) == [str(standin.JOB)]
        answers = [daemon.request(path, tcp=tcp).text for path in FOR_ALL]
        answers.append(daemon.request("/model/v1/snapshot", tcp=tcp).text)
    job.finish()
    for name, data in events:
        answers.append(json.dumps(data))
        if name == "job_ended":
            break
    with caller():
        ended = until(lambda: daemon.get("/api/v1/history", tcp=tcp)["jobs"])
    assert commands(ended) == [str(standin.JOB)]
    assert [text for text in answers if "private" in text or "hush" in text] == []


@needs_root
@pytest.mark.parametrize("hidepid", [False, True])
def test_another_user_gets_the_program_alone(host: Host, hidepid: bool) -> None:
    hiding = ["unshare", "--mount", "sh", "-c", 'mount -t proc -o hidepid=2 proc /proc && exec "$@"', "sh"]
    prefix = hiding if hidepid else []
    daemon = Daemon(host, wrapper=prefix)
    job = start_job(host, *run_as(ANA))
    until(lambda: daemon.status()["processes"])
    for uid, command in ((ANA, f"{standin.JOB} {MASKED}"), (BEN, str(standin.JOB))):
        status = host.execute(*prefix, *run_as(uid), TTMEM, "status", "--json").stdout
        assert commands(json.loads(status)["processes"]) == [command]
    assert_program_alone(daemon, job, tcp=False, caller=lambda: acting_as(BEN))
    with acting_as(ANA):
        assert commands(daemon.get("/api/v1/history")["jobs"]) == [f"{standin.JOB} {MASKED}"]


def test_tcp_without_the_token_gets_the_program_alone(host: Host) -> None:
    token = "0123456789abcdef" * 2
    host.script(token, "token").chmod(0o600)
    daemon = Daemon(host, "--listen", "127.0.0.1:0", "--token-file", "token")
    job = start_job(host)
    processes = until(lambda: daemon.get("/api/v1/status", tcp=True, token=token)["processes"])
    assert commands(processes) == [f"{standin.JOB} {MASKED}"]
    assert_program_alone(daemon, job, tcp=True, caller=contextlib.nullcontext)


@needs_root
def test_another_user_gets_the_program_and_script_of_a_job_in_an_old_history(host: Host) -> None:
    released.unpack_history(host.folder)
    daemon = Daemon(host)
    with acting_as(BEN):
        assert commands(daemon.get("/api/v1/history")["jobs"]) == ["python serve.py"] * 2
