"""The forecast, the rules, and their commands and webhooks."""

import contextlib
import json
import socket
import sys

import pytest
from harness.certificate import make_certificate
from harness.daemon import Daemon
from harness.host import GIB, MIB, TTMEM, Host, line_of, until
from harness.receiver import HANG, Receiver
from harness.standin import DRAM, L1, LOCAL, Job
from harness.sysfs import Driver
from harness.tmux import Tmux


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


def rule(when, **settings):
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in ({"when": when} | settings).items()]
    return "[[alert]]\n" + "".join(lines)


def counters(daemon):
    return daemon.status()["counters"]


def await_samples(daemon, count=3):
    events = daemon.events()
    while count > 0:
        count -= "chips" in next(events)[1]


def test_usage_fires_once_and_resolves_only_below_clear(host, hook):
    settings = {"kind": "dram", "above": 80, "clear": 50, "hold": "0s", "headers": ["X-Key: open sesame"]}
    daemon = Daemon(host, config=rule("usage", webhook=hook.url + "/in?a=1", **settings))
    job = Job(host)
    job("alloc", L1, 1000 * 1024)
    middle, top = (job("alloc", DRAM, size * MIB)["address"] for size in (640, 256))
    alert = hook.await_alert("usage")
    assert (alert["value"], alert["kind"], alert["chip"]["id"]) == (87.5, "dram", LOCAL)
    assert [process["pid"] for process in alert["processes"]] == [job.pid]
    assert (hook.calls[0].path, hook.calls[0].headers["X-Key"]) == ("/in?a=1", "open sesame")

    job("free", DRAM, top)
    await_samples(daemon)
    assert len(hook.calls) == 1
    job("free", DRAM, middle)
    assert hook.await_alert("usage", "resolved")["key"] == alert["key"]
    assert counters(daemon)["alerts_fired"] == 1


def test_fragmentation_and_failure_fire_and_failures_are_counted(host, hook):
    config = rule("fragmentation", hold="0s", webhook=hook.url) + rule("failure", webhook=hook.url)
    daemon = Daemon(host, config=config)
    job = Job(host)
    for address in [job("alloc", DRAM, 128 * MIB)["address"] for _ in range(8)][::2]:
        job("free", DRAM, address)
    assert hook.await_alert("fragmentation")["value"] == 75
    for repeats in (1, 2):
        assert "error" in job("alloc", DRAM, 256 * MIB)
        until(lambda expected=repeats: counters(daemon)["failures_fragmented"] == expected)
    assert hook.await_alert("failure")["verdict"] == "fragmented"
    assert (counters(daemon)["failures_full"], counters(daemon)["alerts_fired"]) == (0, 2)
    job.process.kill()
    hook.await_alert("fragmentation", "resolved")


def test_a_hot_chip_and_one_that_leaves(host, hook):
    driver = Driver(host.sysroot, "n150")
    config = rule("temperature", above=70.5, hold="1s", webhook=hook.url)
    Daemon(host, config=config + rule("offline", hold="0s", webhook=hook.url))
    driver[0].set(temp1_input=72000)
    assert hook.await_alert("temperature")["value"] == 72
    driver[0].unplug()
    assert "is offline" in hook.await_alert("offline")["text"]
    assert not hook.alerts(state="resolved")
    driver[0].plug()
    hook.await_alert("offline", "resolved")
    hook.await_alert("temperature", "resolved")


PACED = """
    import time, kit
    alloc = kit.allocator(kit.open_mesh())
    kept = []

    def paced(count, per_second):
        start = time.monotonic()
        for step in range(count):
            time.sleep(max(start + step / per_second - time.monotonic(), 0))
            yield step
"""
WARNINGS = ("forecast", "leak")


@pytest.fixture
def watched(hook):
    """Starts a ttnn job on a host of its own, whose daemon calls the hook at a forecast, leak or failure."""
    with contextlib.ExitStack() as hosts:

        def start(source, **settings):
            host = hosts.enter_context(Host())
            rules = [rule("forecast", within="1d", webhook=hook.url, **settings)]
            rules += [rule("leak", webhook=hook.url, **settings), rule("failure", webhook=hook.url)]
            return Daemon(host, config="".join(rules)), host.start(*host.mock_job(PACED + source))

        yield start


def forecast(daemon):
    return daemon.status()["chips"][0]["memory"]["dram"]["exhausted_in_seconds"]


def test_a_leak_is_forecast_but_not_weights_or_a_sawtooth(watched, hook):
    weights = """
    def load_weights():
        for layer in paced(100, 4):
            staged = alloc(200 * kit.MIB)
            kept.append(alloc(100 * kit.MIB))
            del staged

    load_weights()
    for token in paced(32, 4):
        alloc(kit.GIB)
    kit.pause()
    """
    # Its period is just short of two samples', so that they see a slow climb.
    sawtooth = """
    for step in paced(330, 10):
        kept.append(alloc(400 * kit.MIB))
        if len(kept) == 19:
            kept.clear()
    kit.pause()
    """
    leak = """
    kit.tell()
    for step in paced(10_000, 4):
        activations = alloc(256 * kit.MIB)
        kept.append(alloc(16 * kit.MIB))  # the leak
        del activations
    """
    quiet = [watched(source, hold="0s") for source in (weights, sawtooth)]
    daemon, job = watched(leak, hold="0s")
    pid = job.hear()["pid"]
    terminal = Tmux(daemon.host)
    terminal.enter(TTMEM, "top", "-r", "500")
    until(lambda: all(hook.alerts(alert=name) for name in WARNINGS), timeout=150)
    assert hook.await_alert("leak")["site"]["line"] == line_of(daemon.host.folder / "job.py", "the leak")
    until(lambda: "DRAM runs out in about" in daemon.host.ttmem("status").stdout)
    terminal.wait("Chip 0: DRAM runs out in about")
    for other, finished in quiet:
        finished.hear()
        assert (forecast(other), counters(other)["alerts_fired"]) == (None, 0)
    assert {alert["processes"][0]["pid"] for alert in hook.alerts()} == {pid}
    job.end()
    hook.await_alert("forecast", "resolved")


@pytest.mark.full
def test_real_leaks_are_warned_of_in_time_and_a_long_load_is_not(watched, hook):
    loops = [
        # Beside other work; in steps of a sixth of the chip; and with nothing ever freed.
        "for _ in paced(999, 4): alloc(kit.GIB), kept.append(alloc(32 * kit.MIB))",
        "for _ in paced(999, 1 / 25): kept.append(alloc(2100 * kit.MIB))",
        "for _ in paced(999, 4): kept.append(alloc(32 * kit.MIB))",
    ]
    until_it_fails = """
    try:
        {}
    except RuntimeError:
        kit.pause(failed=time.time())
    """
    unnamed_load = """
    for _ in paced(120, 1):
        kept.append(alloc(64 * kit.MIB))
    time.sleep(15)
    kit.pause()
    """
    loader, loading = watched(unnamed_load)
    for _, job in [watched(until_it_fails.format(loop)) for loop in loops]:
        told = job.hear()
        alerts = hook.alerts(alert="forecast", state="firing")
        (warning,) = [alert for alert in alerts if alert["processes"][0]["pid"] == told["pid"]]
        notice = told["failed"] - warning["time"]
        print(f"warned {notice:.1f} s ahead, with an estimate of {warning['value']:.1f} s")
        assert notice >= 30
        assert warning["value"] == pytest.approx(notice, rel=0.2)
    assert hook.await_alert("failure")["kind"] == "dram"
    loading.hear()
    assert counters(loader)["alerts_fired"] == 0


def test_a_command_gets_json_on_its_input_and_no_shell(host):
    told = host.folder / "$(touch by-shell) told"
    program = "import sys, pathlib; pathlib.Path(sys.argv[1]).write_text(sys.stdin.read())"
    name = '"; touch by-shell #'
    daemon = Daemon(
        host, config=rule("failure", name=name, command=[sys.executable, "-c", program, str(told)])
    )
    Job(host)("alloc", DRAM, 2 * GIB)
    until(lambda: counters(daemon)["alerts_delivered"] == 1)
    alert = json.loads(told.read_text())
    assert (alert["alert"], alert["verdict"]) == (name, "too_large")
    assert not (host.folder / "by-shell").exists()


def test_bad_receivers_are_counted_and_logged_and_delay_nothing(host, hook):
    with Receiver() as hanging, Receiver() as refusing, socket.socket() as closed:
        hanging.otherwise, refusing.otherwise = HANG, (401, {}, b"")
        closed.bind(("127.0.0.1", 0))
        receivers = {
            "hangs": {"webhook": hanging.url, "timeout": "1h"},
            "sleeps": {"command": ["sleep", "3600"], "timeout": "1h"},
            "slow": {"command": ["sleep", "3600"], "timeout": "100ms"},
            "fails": {"command": ["false"]},
            "absent": {"command": [str(host.folder / "absent")]},
            "refuses": {"webhook": refusing.url + "/secret"},
            "down": {"webhook": f"http://127.0.0.1:{closed.getsockname()[1]}"},
            "good": {"webhook": hook.url},
        }
        daemon = Daemon(host, config="".join(rule("failure", name=n, **to) for n, to in receivers.items()))
        job = Job(host)
        job("alloc", DRAM, 2 * GIB)
        hook.await_alert("good")
        until(lambda: hanging.calls and counters(daemon)["alerts_dropped"] == 4)
        until(lambda: daemon.log().count("webhook of down") >= 2)
        job("alloc", DRAM, MIB)
        assert daemon.status()["chips"][0]["memory"]["dram"]["used_bytes"] == 12 * MIB
        assert counters(daemon)["alerts_attempts_failed"] >= 5
        assert daemon.stop() == 0
    for cause in ("took more than 100 ms", "false exited with 1", "No such file", "token is wrong"):
        assert cause in daemon.log()
    assert "secret" not in daemon.log()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[alert]]\nname = 'a'", "1: alert.when: is missing"),
        ("[alert]\nwhen = 'usage'", "1: alert: must be tables"),
        (rule("heat"), "2: alert.when: must be one of usage, "),
        (rule("usage", above=0.9), "3: alert.above: must be a number from 1 to 100"),
        (rule("usage", above=80, clear=85), "4: alert.clear: must be a number from 0 to 80"),
        (rule("forecast", clear="1m"), "3: alert.clear: must be at least as long"),
        (rule("offline", above=1), "3: alert.above: there is no such setting"),
        (rule("leak", command="drain now"), "3: alert.command: must be a list"),
        (rule("leak", webhook="no address"), "3: alert.webhook: "),
        (rule("leak", headers=["A: b\r\nC: d"]), "3: alert.headers: each must be one line"),
        (rule("leak") * 2, "3: alert.name: an earlier alert"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(host, text, message):
    flags = ["--legacy-socket", host.folder / "legacy.sock", "--config", host.script(text, "bad.toml")]
    assert f"bad.toml:{message}" in host.ttmem("daemon", *flags, status=2).stderr


@pytest.mark.parametrize("trusted", [True, False])
def test_https_deliveries_go_only_to_a_trusted_receiver(host, trusted):
    make_certificate(host)
    with Receiver(certificates=host.folder) as receiver:
        trust = {"ca_file": str(host.folder / "tls.crt")} if trusted else {}
        otlp = f'[otlp]\nendpoint = "{receiver.url}"\n' + "".join(f'{k} = "{v}"\n' for k, v in trust.items())
        daemon = Daemon(host, config=otlp + rule("failure", webhook=receiver.url + "/hook", **trust))
        Job(host)("alloc", DRAM, 2 * GIB)
        outcome = "delivered" if trusted else "attempts_failed"
        until(lambda: all(counters(daemon)[f"{sender}_{outcome}"] for sender in ("alerts", "otlp_metrics")))
        assert {call.path for call in receiver.calls} == ({"/hook", "/v1/metrics"} if trusted else set())
        assert ("has a bad certificate" in daemon.log()) != trusted
