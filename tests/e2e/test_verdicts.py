"""A budget passes only if nothing could have been missed. Each way to be missed has a harmless twin."""

import os
import re
import shlex
import signal
import sys
from pathlib import Path

import pytest
from harness import standin
from harness.host import MIB, TTMEM, has_ended, until
from harness.reporter import TEST_CLIENT
from harness.users import ANA, needs_root, run_as

BUDGET = "--budget", "dram=64M"
RUN = TTMEM, "run", *BUDGET, "-o", "run.ttmem", "--"
PYTHON = shlex.quote(sys.executable)


def holds(size, prefix=""):
    """A shell command that holds this much on one chip for a moment."""
    return f"echo alloc 0 {size} 0 1 | {prefix} {TEST_CLIENT} >/dev/null"


SMALL = holds(MIB)


def check(host, text, status, reason=None):
    """Holds what `run` printed, and what a report of its file prints, to one verdict."""
    report = host.ttmem("report", "run.ttmem", *BUDGET, status=status)
    for output in text, report.stdout + report.stderr:
        words = " ".join(output.split())
        assert ("could not be checked" in words.lower()) == (status == 1), output
        assert ("Within budget" in words) == (status == 0), output
        assert reason is None or reason in words, output
    qualities = {chip["memory"]["dram"]["quality"] for chip in host.json("report", "run.ttmem")["chips"]}
    assert qualities == {"lossy" if reason else "exact"}


def expect(host, script, status, reason=None, **options):
    result = host.execute(*RUN, "sh", "-c", f"{SMALL}; {script}", status=status, **options)
    check(host, result.stderr, status, reason)


def start(host, script, prefix=(), **options):
    return host.start(*prefix, *RUN, "sh", "-c", f"{SMALL}; {script}", **options)


def let_it_look(run, times=12):
    """`run` looks at its descendants ten times a second, and wakes at most three times for each look."""

    def wakes():
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status.read_text(), re.MULTILINE)[1])

    status = Path(f"/proc/{run.pid}/status")
    before = wakes()
    until(lambda: wakes() > before + times)


def finish(host, run, status, reason=None):
    assert run.finish() == status, run.errors()
    check(host, run.errors(), status, reason)


@pytest.mark.parametrize(
    ("prefix", "reason"),
    [
        ("TTMEM_DIR=/no/such/folder", "1 process could not make a ledger"),
        ("prlimit --fsize=0", "1 process could not make a ledger"),
        ("TTMEM_DIR=.", "1 process left no ledger that ttmem could read"),
        ("TT_ALLOC_TRACKING_ENABLED=0", "1 process used a device with the tracker switched off"),
    ],
)
def test_a_process_whose_ledger_is_missing(host, prefix, reason):
    expect(host, holds(256 * MIB, prefix), 1, reason)
    expect(host, f"{prefix} true", 0)


def test_a_runtime_with_the_tracker_switched_off(host):
    expect(host, f"TT_ALLOC_TRACKING_ENABLED=off {standin.JOB} 'open 1'", 1, "tracker switched off")


def test_a_budget_that_is_exceeded_is_exceeded_whatever_was_missed(host):
    script = f"{holds(65 * MIB)}; {holds(MIB, 'TTMEM_DIR=/no/such/folder')}"
    expect(host, script, 3, "could not make a ledger")


def test_a_child_that_outlives_the_command(host):
    os.mkfifo(host.folder / "later")
    run = start(host, f"(setsid sh -c 'read _ <later; {holds(256 * MIB)}' - --key=sesame >/dev/null &)")
    assert run.wait() == 1
    (host.folder / "later").write_text("\n")
    check(host, run.errors(), 1, "1 process (sh) outlived the command")
    assert "sesame" not in run.errors()


def test_a_child_that_ends_just_after_the_command_is_followed(host):
    after = "while kill -0 $$ 2>/dev/null; do sleep 0.01; done"
    expect(host, f"({after}; {holds(256 * MIB)}) &", 3)


def test_helpers_that_end_with_the_command_are_harmless(host):
    job = "import multiprocessing as m; lock = m.get_context('spawn').Lock()"
    expect(host, f'(true &); {PYTHON} -c "{job}"', 0)


def test_a_child_that_the_shell_left_to_ttmem_is_no_part_of_the_job(host):
    command = shlex.join(map(str, [*RUN, "sh", "-c", SMALL]))
    check(host, host.execute("bash", "-c", f"exec {command} > >(cat)").stderr, 0)


def test_a_cleared_environment_does_not_hide_a_program_that_links_the_tracker(host):
    expect(host, holds(256 * MIB, "env -i"), 3)
    expect(host, holds(2 * MIB, "env -i"), 0)


def test_a_cleared_environment_around_the_runtime(host):
    run = start(host, f"env -i {standin.JOB} 'open 1'")
    run.hear()
    let_it_look(run)
    finish(host, run, 1, "1 process (standin_job) loaded tt-metal without the tracker")


def test_a_tracked_process_that_clears_its_own_environment(host):
    job = host.script(f"""
        import ctypes, os, sys
        ctypes.CDLL(None).ttmem_job_id()
        print("[]", flush=True)
        sys.stdin.readline()
        os.execve("{standin.JOB}", ["job", "open 1"], {{}})
    """)
    run = start(host, f"{PYTHON} {job}")
    for _ in range(2):
        run.hear()
        let_it_look(run)
        run.resume("close")
    finish(host, run, 1, "loaded tt-metal without the tracker")


def test_a_cleared_environment_around_other_programs_is_harmless(host):
    reader = host.script(f"""
        import mmap, sys
        with open("{standin.library()}") as library:
            as_a_linker_does = mmap.mmap(library.fileno(), 0, prot=mmap.PROT_READ)
        print("[]", flush=True)
        sys.stdin.read()
    """)
    run = start(host, f"env -i {PYTHON} {reader}")
    run.hear()
    let_it_look(run)
    finish(host, run, 0)


@pytest.mark.parametrize("cleared", [True, False])
def test_real_ttnn_in_a_child(host, cleared):
    source = f"""
        import ctypes.util, os, subprocess, sys
        if len(sys.argv) == 1:
            ctypes.util.find_library("m")  # This runs ldconfig with a cleared environment.
            env = dict(os.environ)
            if {cleared}:  # All but what the mock needs.
                needed = "TT_METAL", "TTMEM_MOCK", "OMPI", "PYTHON", "PATH", "HOME"
                env = {{name: env[name] for name in env if name.startswith(needed)}}
                env["LD_PRELOAD"] = os.environ["LD_PRELOAD"].split(":")[0]
            child = subprocess.Popen([sys.executable, __file__, "child"], env=env)
        import kit
        held = kit.allocator(kit.open_mesh())(12 * kit.MIB)
        if len(sys.argv) == 1:
            assert child.wait() == 0
    """
    result = host.execute(*host.mock_job(source, flags=[*BUDGET, "-o", "run.ttmem"]), status=int(cleared))
    check(host, result.stderr, int(cleared), "loaded tt-metal without the tracker" if cleared else None)


@needs_root
@pytest.mark.parametrize("reports", [False, True])
def test_a_process_that_maps_a_device(host, reports):
    job = host.script(f"""
        import ctypes, mmap, os, sys
        os.mkdir("/dev/tenstorrent")
        with open("/dev/tenstorrent/0", "w+b") as device:
            device.truncate(4096)
            window = mmap.mmap(device.fileno(), 0)
        if {reports}:
            ctypes.CDLL(None).ttmem_report_allocation(0, ctypes.c_uint64(2048), 0, ctypes.c_uint64(1))
        if worker := os.fork():  # As a data loader does.
            os.waitpid(worker, 0)
        else:
            print("[]", flush=True)
            sys.stdin.read()
    """)
    script = f"unshare --mount sh -c 'mount -t tmpfs none /dev; exec {PYTHON} {job}'"
    run = start(host, script, env={"TTMEM_DIR": str(host.folder)})
    run.hear()
    let_it_look(run)
    finish(host, run, *([0] if reports else [1, "mapped a device and reported nothing"]))


@needs_root
@pytest.mark.parametrize("reports", [False, True])
def test_a_process_that_ttmem_may_not_look_into(host, reports):
    job = host.script(f"""
        import ctypes, sys
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # Not dumpable, as a setuid program is.
        if {reports}:
            ctypes.CDLL(None).ttmem_job_id()
        print("[]", flush=True)
        sys.stdin.read()
    """)
    host.folder.chmod(0o777)
    run = start(host, f"{PYTHON} {job}", prefix=run_as(ANA))
    run.hear()
    let_it_look(run, times=45)
    finish(host, run, *([0] if reports else [1, "had rights that ttmem lacks"]))


@needs_root
def test_roots_job_that_changes_its_user_is_counted(host):
    as_ana = shlex.join(run_as(ANA))
    expect(host, holds(256 * MIB, f"env -i {as_ana}"), 3)
    expect(host, holds(256 * MIB, f"TTMEM_DIR=/no/such/folder {as_ana}"), 1, "could not make a ledger")


def test_a_run_inside_a_run(host):
    inner = f"{TTMEM} run -q -- sh -c"
    expect(host, f"{inner} '{holds(256 * MIB)}'", 3)
    expect(host, f"{inner} '{SMALL}'", 0)
    expect(host, f"TTMEM_DIR=. {inner} '{holds(256 * MIB)}'", 1, "left no ledger")


def test_another_run_in_the_same_folder_is_harmless(host):
    run = start(host, "echo []; cat")
    run.hear()
    host.ttmem("run", "--", "sh", "-c", f"{holds(256 * MIB)}; {holds(MIB, 'TTMEM_DIR=/no/such/folder')}")
    finish(host, run, 0)


def stop(run):
    run.hear()
    run.send_signal(signal.SIGSTOP)
    until(lambda: ") T " in Path(f"/proc/{run.pid}/stat").read_text())
    run.resume()
    run.hear()


@pytest.mark.parametrize("count", [20, 270])
def test_processes_that_come_and_go_while_ttmem_is_stopped(host, count):
    run = start(host, f"echo []; read _; for _ in $(seq {count}); do {SMALL}; done; echo []")
    stop(run)
    run.send_signal(signal.SIGCONT)
    finish(host, run, *([0] if count == 20 else [1, "left no ledger that ttmem could read"]))


def test_a_ledger_that_cannot_be_read(host):
    run = start(host, f"echo []; read _; {holds(256 * MIB)}; echo []")
    stop(run)
    os.truncate(max(host.ledgers.glob("ttmem.*"), key=lambda path: path.stat().st_blocks), 100)
    run.send_signal(signal.SIGCONT)
    finish(host, run, 1, "1 process left no ledger that ttmem could read")


def test_a_recording_that_was_cut_short(host):
    run = start(host, "echo [$$]; cat")
    (shell,) = run.hear()
    until(lambda: '"pid"' in host.ttmem("report", "run.ttmem", "--json", status=None).stdout)
    run.kill()
    run.finish()
    until(lambda: has_ended(shell))
    result = host.ttmem("report", "run.ttmem", *BUDGET, status=1)
    assert "could not be checked" in (result.stdout + result.stderr).lower()


def test_no_shared_memory_is_left_behind(host):
    run = start(host, "echo []; cat")
    run.hear()

    def segments():
        rows = Path("/proc/sysvipc/shm").read_text().splitlines()
        return [row for row in rows if row.split()[4] == str(run.pid)]

    assert segments()
    run.kill()
    run.wait()
    assert not segments()
