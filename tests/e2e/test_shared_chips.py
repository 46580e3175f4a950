"""The peak of a chip that several processes use: it is their true sum, or is not called exact."""

import json
import signal

import pytest
from harness.daemon import Daemon
from harness.host import MIB, TTMEM, until
from harness.reporter import DRAM, TEST_CLIENT, Reporter
from harness.sysfs import Driver

RING_EVENTS = 120_000  # More than a ledger keeps.


def stopped_run(host, script, budget):
    """Runs a shell script under `ttmem run`, which gets no look at it until it is over."""
    script = f"echo {{}}; read go; {script}; echo {{}}"
    run = host.start(
        TTMEM, "run", "--budget", f"dram={budget}", "--json", "out.json", "--", "sh", "-c", script
    )
    run.hear()
    run.send_signal(signal.SIGSTOP)
    run.resume()
    while run.hear() != {}:
        pass
    run.send_signal(signal.SIGCONT)
    status = run.finish()
    report = json.loads((host.folder / "out.json").read_text())
    peak, chip = report["peaks"][0], report["chips"][0]["memory"]["dram"]
    assert (peak["peak_bytes"], peak["quality"]) == (chip["peak_bytes"], chip["quality"])
    return status, peak["peak_bytes"], peak["quality"]


@pytest.mark.parametrize("churn", [0, RING_EVENTS])
@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_processes_in_turn_are_not_summed_however_late_the_look(host, churn, ending):
    commands = f"churn 0 1 {churn} 0\nalloc 0 {600 * MIB} {DRAM} 1\n"
    (host.folder / "commands").write_text(commands)
    one = f"{TEST_CLIENT} <commands"
    if ending == "kill":
        one = f"""mkfifo in out; {TEST_CLIENT} <in >out & exec 3>in 4<out; cat commands >&3
                  for line in 1 2 3; do read answer <&4; done; kill -9 $!; wait; exec 3>&- 4<&-; rm in out"""
    assert stopped_run(host, f"for n in 1 2 3; do {one}; done", "1GiB") == (0, 600 * MIB, "exact")


@pytest.mark.parametrize(
    ("churn", "outcome"), [(0, (3, 1200 * MIB, "exact")), (RING_EVENTS, (1, 600 * MIB, "lossy"))]
)
def test_processes_that_overlap_are_summed_or_not_exact(host, churn, outcome):
    inner = f"printf 'alloc 0 {600 * MIB} {DRAM} 1\\nfree 0 1\\n' | {TEST_CLIENT}"
    script = f"""mkfifo in out; {TEST_CLIENT} <in >out & exec 3>in 4<out
        echo alloc 0 {600 * MIB} {DRAM} 1 >&3; read answer <&4; read answer <&4
        {inner}; printf 'free 0 1\\nchurn 0 1 {churn} 0\\n' >&3; exec 3>&-; wait"""
    assert stopped_run(host, script, "1GiB") == outcome


def test_a_status_that_followed_nothing_does_not_vouch_for_a_shared_peak(host):
    first, second = Reporter(host), Reporter(host)
    for job in (first, second):
        job("alloc", 0, 8 * MIB, DRAM, 1)
    assert host.json()["chips"][0]["memory"]["dram"]["peak_quality"] == "exact"
    first("free", 0, 1)
    dram = host.json()["chips"][0]["memory"]["dram"]
    assert (dram["quality"], dram["peak_quality"]) == ("exact", "lossy")
    dram = Daemon(host).status()["chips"][0]["memory"]["dram"]
    assert (dram["peak_bytes"], dram["peak_quality"]) == (16 * MIB, "exact")


def test_a_short_job_that_numbers_its_device_goes_into_the_history_of_that_chip(host):
    Driver(host.sysroot, "n150")
    daemon = Daemon(host)
    (chip,) = daemon.status()["chips"]
    daemon.process.send_signal(signal.SIGSTOP)
    job = Reporter(host)
    job("alloc", 0, 5 * MIB, DRAM, 1)
    job.child.finish()
    daemon.process.send_signal(signal.SIGCONT)
    history = until(lambda: (past := host.json("history", "--since", "10m"))["jobs"] and past)
    (past,) = history["chips"]
    assert past["id"] == chip["id"]
    assert max(sample["used_bytes"]["dram"] for sample in past["samples"]) == 5 * MIB
