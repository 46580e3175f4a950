"""`ttmem run` as a wrapper: the job must not be able to tell that it is there."""

import json
import os
import pty
import signal
import sys

import pytest
from harness.host import MIB, TRACKER, TTMEM, line_of, until
from harness.reporter import TEST_CLIENT


def test_streams_arguments_and_status_are_the_jobs_own(host):
    job = "import sys; print(sys.stdin.read(), sys.argv[1:]); sys.exit(7)"
    words = ["[a,b]", "--json", "", "--", "-h"]
    result = host.ttmem("run", "--", sys.executable, "-c", job, *words, input="hello", status=7)
    assert result.stdout == f"hello {words}\n"


@pytest.mark.parametrize("flags", [[], ["-q", "--budget", "dram=1G"], ["-q", "--json", "-"]])
def test_nothing_is_glued_to_an_unfinished_line(host, flags):
    job = f"echo alloc 0 2048 0 1 | {TEST_CLIENT} >/dev/null; printf 99%%"
    output = host.execute("sh", "-c", '"$@" 2>&1', "-", TTMEM, "run", *flags, "--", "sh", "-c", job).stdout
    first, rest = output.split("\n", 1)
    assert first == "99%" and rest.strip()


def test_a_quiet_run_adds_nothing(host):
    assert host.ttmem("run", "-q", "--", TEST_CLIENT, input="alloc 0 2048 0 1\n").stderr == ""


def test_the_jobs_orphans_are_reaped(host):
    job = host.start(TTMEM, "run", "--", "sh", "-c", "(sh -c 'echo [$$]' &); cat; exit 7")
    (orphan,) = job.hear()
    until(lambda: not os.path.exists(f"/proc/{orphan}"))
    assert job.finish() == 7


def test_the_dashes_may_be_left_out(host):
    assert host.ttmem("run", "--json", "out.json", "echo", "-n", "--mock").stdout == "--mock"
    assert host.ttmem("run", "-qo", "run.ttmem", "echo", "ran").stdout == "ran\n"


def test_descriptors_and_signal_state_are_as_without_ttmem(host):
    probe = ["sh", "-c", "ls /proc/self/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status"]
    wrapped = host.execute("nohup", TTMEM, "run", "-o", "run.ttmem", "--", *probe)
    assert wrapped.stdout == host.execute("nohup", *probe).stdout


def test_an_existing_preload_is_kept(host):
    result = host.ttmem("run", "--", "printenv", "LD_PRELOAD", env={"LD_PRELOAD": "libm.so.6"})
    assert result.stdout.strip().split(":") == ["libm.so.6", str(TRACKER.resolve())]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_to_ttmem_reaches_the_job(host, number):
    script = host.script(f"""
        import signal, sys
        signal.signal({number}, signal.SIG_DFL)
        print("[]", flush=True)
        sys.stdin.read()
    """)
    job = host.start(TTMEM, "run", "--", sys.executable, script)
    job.hear()
    job.send_signal(number)
    assert job.wait() == 128 + number
    assert f"ended by signal {number}" in job.errors()


@pytest.mark.parametrize("leaves_the_group", [False, True])
def test_a_signal_to_the_process_group_reaches_the_job_once(host, leaves_the_group):
    script = host.script(f"""
        import json, os, signal
        if {leaves_the_group}:
            os.setpgid(0, 0)
        numbers = [signal.SIGUSR1, signal.SIGUSR2]
        signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
        print("[]", flush=True)
        for _ in range(4):
            print(json.dumps([signal.sigwait(numbers)]), flush=True)
    """)
    job = host.start(TTMEM, "run", "--", sys.executable, script)
    job.hear()
    # A second SIGUSR1 would be passed on before the SIGUSR2 that follows it.
    for send, number in [
        (os.kill, signal.SIGUSR2),
        (os.killpg, signal.SIGUSR1),
        (os.kill, signal.SIGUSR2),
        (os.kill, signal.SIGUSR1),
    ]:
        send(job.pid, number)
        assert job.hear() == [number]
    assert job.wait() == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(job.pid, 0)  # Nothing of ours is left.


def test_the_job_has_the_terminal_and_gets_ctrl_c_once(host):
    script = host.script("""
        import os, signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        print("foreground" if os.tcgetpgrp(0) == os.getpgrp() else "background", flush=True)
        signal.sigwait([signal.SIGINT])
        print("interrupted", flush=True)
        signal.sigwait([signal.SIGTERM])  # It is passed on after any second SIGINT.
        sys.exit(9 if signal.SIGINT in signal.sigpending() else 5)
    """)
    ours, theirs = pty.openpty()
    shell = f'exec setsid --ctty "$@" <>{os.ttyname(theirs)} >&0'
    pid = os.posix_spawnp("sh", ["sh", "-c", shell, "-", TTMEM, "run", sys.executable, script], host.env)
    with open(ours, "r+b", buffering=0) as terminal:
        assert b"foreground" in terminal.readline()
        terminal.write(b"\x03")
        assert b"interrupted" in terminal.readline()
        os.kill(pid, signal.SIGTERM)
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5
    os.close(theirs)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["run"], 2, "name the job"),
        (["run", "--", "no-such-program"], 127, "no-such-program: command not found"),
        (["run", "--", "/etc/passwd"], 126, "Permission denied"),
        (["run", "--mock", "n9000", "--", "true"], 2, "t3000"),
        (["run", "--budget", "dram=lots", "--", "true"], 2, "lots"),
        (["run", "--json", "/no/such/folder/x", "--", "echo", "ran"], 1, "cannot write /no/such/folder/x"),
        (["run", "--frobnicate", "--", "true"], 2, "--frobnicate"),
        (["run", "--json", "--", "echo", "ran"], 2, "--json needs a value, FILE"),
        (["run", "--json", ".", "--", "echo", "ran"], 1, "it is a folder"),
        (["run", "-o", "x", "--json", "./x", "--", "echo", "ran"], 2, "the same file"),
        (["run", "-o", "-", "--", "echo", "ran"], 2, "give -o a file"),
        (["run", "--native", "--no-sites", "--", "echo", "ran"], 2, "only one of"),
        (["frobnicate"], 2, "not a command"),
        (["--json", "why"], 2, "a command comes before its options"),
        (["buffers", "--sort", "big"], 2, "'big' is not one of size, age, address"),
        (["buffers", "-n", "few"], 2, "'few' is not a whole number"),
        (["-w", "-r", "5"], 2, "from 10 ms to a day"),
        (["report", "999999999"], 1, "999999999"),
        (["status", "-d", "3"], 1, "no chip '3'"),
    ],
)
def test_a_mistake_gets_one_line(host, arguments, status, words):
    result = host.ttmem(*arguments, status=status)
    (line,) = result.stderr.splitlines()
    assert words in line
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({}, "no process opened a device"),
        ({"TT_ALLOC_TRACKING_ENABLED": "0"}, "TT_ALLOC_TRACKING_ENABLED=0"),
        ({"TT_ALLOC_TRACKING_ENABLED": "Off"}, "TT_ALLOC_TRACKING_ENABLED=Off"),
        ({"TTMEM_DIR": "/no/such/folder"}, "cannot write to TTMEM_DIR"),
    ],
)
def test_it_says_why_nothing_was_tracked(host, env, reason):
    result = host.ttmem("run", "--json", "-", "--", "true", env=env)
    assert "nothing was tracked" in result.stderr
    assert reason in result.stderr
    assert json.loads(result.stdout)["chips"] == []


def test_a_budget_that_could_not_be_checked_does_not_pass(host):
    assert "could not be checked" in host.ttmem("run", "--budget", "dram=1G", "--", "true", status=1).stderr


def test_one_address_as_fast_as_possible_loses_no_event(host):
    source = """
        import kit
        alloc = kit.allocator(kit.open_mesh())
        for _ in range(100_000):
            alloc(24576)
    """
    host.execute(*host.mock_job(source, flags=["-o", "run.ttmem", "--json", "report.json"]))
    counters = json.loads((host.folder / "report.json").read_text())["counters"]
    assert (counters["events_missed"], counters["events_unrecorded"]) == (0, 0)
    events = host.ttmem("events", "run.ttmem", "--kind", "dram").stdout
    assert (events.count(" allocate "), events.count(" free ")) == (100_000, 100_000)


def test_events_are_shown_as_they_happen(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        kit.pause()
        tensor = kit.allocator(mesh)(3 * kit.MIB)  # here
        kit.pause(address=tensor.buffer_address())
        ttnn.relu(tensor)
    """
    job = host.start(*host.mock_job(source))
    events = host.start(TTMEM, "events", job.hear()["pid"], "--json")
    job.resume()
    address = job.hear()["address"]
    while (event := events.hear())["event"] != "allocate":
        pass
    assert (event["kind"], event["address"], event["used_bytes"]) == ("dram", address, 3 * MIB)
    assert event["site"]["line"] == line_of(host.folder / "job.py", "# here")
    assert job.finish() == 0
    rest = [json.loads(line) for line in events.stdout]
    assert events.wait() == 0
    assert any(each["event"] == "free" and each["address"] == address for each in rest)
    kernels = [each for each in rest if each["event"] == "kernel_load"]
    assert kernels
    assert all(each["kernel"] and each["kernel_type"] == "application" for each in kernels)
