"""How the tracker gets into a running job: by `ttmem attach`, or by ttmem.enable()."""

import contextlib
import os
import random
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from harness.attaching import (
    BUSY,
    IDLE,
    assert_counts,
    complaints,
    descendants,
    follow_idle,
    start,
    status_field,
    step,
    untracked,
)
from harness.host import MIB, TRACKER, TTMEM, until
from harness.pythons import python_with_ttnn
from harness.standin import DRAM, Job, library
from harness.users import ANA, needs_root, run_as
from test_releases import RELEASES

LONG = [pytest.mark.full, pytest.mark.timeout(1800)]


@pytest.mark.parametrize(
    "release",
    [
        pytest.param(each, id=each.version, marks=[pytest.mark.full] * (each != RELEASES[0]))
        for each in RELEASES
    ],
)
def test_each_release_is_adopted(host, release):
    python = python_with_ttnn(release.version, release.python)
    job, said = start(host, IDLE, (2, 4), board="t3000", python=python)
    host.ttmem("attach", said["pid"])
    chips = follow_idle(host, job, said, said["pid"], chips=8)["chips"]
    assert {(chip["arch"], chip["board"], chip["mock"]) for chip in chips} == {("wormhole_b0", "n300", True)}
    assert sum(chip["remote"] for chip in chips) == 4


def test_idle_job_twice_and_two_at_once(host):
    job, said = start(host, IDLE)
    pid = said["pid"]
    files, threads = sorted(os.listdir(f"/proc/{pid}/fd")), set(os.listdir(f"/proc/{pid}/task"))
    both = [host.start(TTMEM, "attach", pid) for _ in range(2)]
    assert [each.finish() for each in both] == [0, 0], [each.errors() for each in both]
    assert "tracked already" in host.ttmem("attach", pid).stdout
    assert len(list(host.ledgers.glob("ttmem.*"))) == 1
    until(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == files)
    until(lambda: set(os.listdir(f"/proc/{pid}/task")) <= threads)  # Some of ttnn's own were still ending.
    follow_idle(host, job, said, pid)


@needs_root
def test_job_of_another_user_in_a_container(host):
    """It has its own pids and /dev/shm, and cannot see the tracker's file."""
    hidden = host.folder / "prefix"
    for name in ("bin/ttmem", "lib/libtt_alloc_tracker.so"):
        (hidden / name).parent.mkdir(parents=True)
        shutil.copy(TTMEM.parents[1] / name, hidden / name)
    enter = 'mount -t tmpfs -o noexec none /dev/shm && mount -t tmpfs none "$0" && exec "$@"'
    enter = f'chmod -R a+rwX "${{TT_METAL_CACHE%/*}}" && {enter}'
    around = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", enter, hidden]
    job, said = start(host, IDLE, around=[*around, *run_as(ANA), "env", "-u", "TTMEM_DIR"])
    (pid,) = [each for each in descendants(job.pid) if status_field(each, "NSpid").split()[1:] == ["1"]]

    assert host.execute(hidden / "bin/ttmem", "attach", pid).stderr == ""
    assert "memfd:libtt_alloc_tracker.so" in Path(f"/proc/{pid}/maps").read_text()
    assert len(host.json("buffers", pid)["buffers"]) == len(said["addresses"])
    follow_idle(host, job, said, pid, env={"TTMEM_DIR": f"/proc/{pid}/root/dev/shm"})


class Busy:
    """One of busy.py's jobs."""

    def __init__(self, server, seed):
        self.server = server
        server.resume(f"start {seed}")
        self.pid = server.hear()["pid"]

    @contextlib.contextmanager
    def held(self):
        self.server.resume("hold")
        yield self.server.hear()["truth"]
        step(self.server)

    def end(self):
        self.server.resume("end")
        assert self.server.hear()["status"] == 0, self.server.errors()
        assert complaints(self.server) == []


@pytest.mark.parametrize("count", [3, pytest.param(200, marks=LONG)])
def test_busy_job_at_random_moments(host, count):
    server, rng = host.start(*untracked(BUSY)), random.Random(count)
    for seed in range(count):
        job = Busy(server, seed)
        time.sleep(rng.uniform(0, 0.05))
        host.ttmem("attach", job.pid)
        for _ in range(2):
            with job.held() as truth:
                assert_counts(host, job.pid, truth)
        job.end()
        for ledger in host.ledgers.glob("ttmem.*"):
            ledger.unlink()


def has_thread_files(pid):
    with contextlib.suppress(OSError):
        return any("ttmem-mailbox" in os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir())


@pytest.mark.parametrize("rounds", [1, pytest.param(10, marks=LONG)])
def test_killing_the_command_or_gdb_leaves_the_job_running(host, rounds):
    moments = {
        "gdb is starting": lambda attach, pid: descendants(attach.pid),
        "the job is paused": lambda attach, pid: status_field(pid, "TracerPid") != "0",
        "its thread waits": lambda attach, pid: has_thread_files(pid),
        "the tracker adopts": lambda attach, pid: any(host.ledgers.glob("ttmem.*")),
    }
    cases = [(moment, "command") for moment in moments] + [("the job is paused", "gdb")]
    server, rng = host.start(*untracked(BUSY)), random.Random(rounds)
    for seed, (moment, victim) in enumerate(cases * rounds):
        job = Busy(server, seed)
        attach = host.start(TTMEM, "attach", job.pid)
        while attach.poll() is None and not moments[moment](attach, job.pid):
            pass
        time.sleep(rng.uniform(0, 0.02) if seed >= len(cases) else 0)
        for pid in descendants(attach.pid)[-1:] if victim == "gdb" else [-attach.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        attach.wait()
        with job.held():
            pass
        host.ttmem("attach", job.pid)
        with job.held() as truth:
            assert_counts(host, job.pid, truth)
        job.end()
        for ledger in host.ledgers.glob("ttmem.*"):
            ledger.unlink()


def test_job_that_cannot_take_it_in_time_is_left_as_it_was(host):
    job, said = start(
        host,
        """
        import ctypes, kit
        mesh = kit.open_mesh()
        held = kit.allocator(mesh)(12 * kit.MIB)
        kit.tell()
        ctypes.PyDLL(None).read(0, ctypes.create_string_buffer(1), 1)  # With the GIL held.
        kit.pause(truth=kit.truth(mesh))
        """,
    )
    pid = said["pid"]
    until(lambda: Path(f"/proc/{pid}/syscall").read_text().startswith("0 0x0 "))

    def reason(**options):
        return host.ttmem("attach", pid, "--timeout", "1s", status=1, **options).stderr

    assert "needs gdb" in reason(env={"PATH": str(host.folder)})
    os.kill(pid, signal.SIGSTOP)
    until(lambda: status_field(pid, "State").startswith("T"))
    assert "it is stopped" in reason() and status_field(pid, "State").startswith("T")
    os.kill(pid, signal.SIGCONT)
    debugger = host.start("gdb", "-nx", "-q", "-readnever", "-iex", "set sysroot /dev/null", "-p", pid)
    until(lambda: status_field(pid, "TracerPid") != "0")
    assert f"process {debugger.pid} is tracing it" in reason()
    debugger.finish()
    assert "left it as it was" in (text := host.ttmem("attach", pid, "--timeout", "4s", status=1).stderr)
    assert "holds Python's GIL" in text

    truth = step(job)["truth"]
    until(lambda: not has_thread_files(pid))
    assert not any(host.ledgers.iterdir())
    host.ttmem("attach", pid)
    assert_counts(host, pid, truth)


def test_a_tracer_that_has_just_left_is_no_obstacle(host):
    _, said = start(host, IDLE)
    gdb, refusal = host.folder / "gdb", "echo ptrace: Operation not permitted.; exit 1"
    env = {"PATH": f"{host.folder}:{os.environ['PATH']}"}
    gdb.write_text(f"#!/bin/sh\n{refusal}\n")
    gdb.chmod(0o755)
    assert "Operation not permitted" in host.ttmem("attach", said["pid"], env=env, status=1).stderr
    gdb.write_text(f'#!/bin/sh\nrm "$0"; {refusal}\n')
    assert "tracked from now on" in host.ttmem("attach", said["pid"], env=env).stdout


def test_wrong_targets(host):
    def reason(target, status=1, prefix=()):
        return host.execute(*prefix, TTMEM, "attach", target, status=status).stderr

    plain = host.start(sys.executable, "-c", "import threading; threading.Thread(target=input).start()")
    (thread,) = until(lambda: set(os.listdir(f"/proc/{plain.pid}/task")) - {str(plain.pid)})
    assert "has not loaded libtt_metal.so" in reason(plain.pid)
    assert f"give the pid of its process, {plain.pid}" in reason(thread)
    if os.geteuid() == 0:
        assert "no permission to trace" in reason(plain.pid, prefix=run_as(ANA))
    assert plain.finish() == 0
    assert "no process has the pid" in reason(plain.pid)
    assert "is not a pid" in reason("job.py", status=2)


def test_job_whose_ledger_is_elsewhere_is_not_called_untracked(host):
    (host.folder / "elsewhere").mkdir()
    _, said = start(host, IDLE, around=["env", f"TTMEM_DIR={host.folder / 'elsewhere'}"])
    for _ in range(2):
        assert re.search(r"TTMEM_DIR=.*/elsewhere$", host.ttmem("attach", said["pid"]).stderr)
    assert "has a tracker, but its ledger is not in" in host.ttmem("report", said["pid"], status=1).stderr


def test_job_that_refuses_gives_its_reason(host):
    job, said = start(
        host,
        """
        import os, kit
        os.environ["TTMEM_DIR"] = "/no/such/folder"
        mesh = kit.open_mesh()
        kit.pause()
        kit.allocator(mesh)(kit.MIB)
        """,
    )
    assert "ledger could not be made" in host.ttmem("attach", said["pid"], status=1).stderr
    assert job.finish() == 0


def test_runtime_that_cannot_be_asked_is_left_alone(host):
    job = Job(host, env={"LD_LIBRARY_PATH": str(library().parent)})
    assert "so it must start with the tracker" in host.ttmem("attach", job.pid, status=1).stderr
    assert "error" not in job("alloc", DRAM, 64) and not any(host.ledgers.iterdir())


@pytest.mark.parametrize("count", [2, pytest.param(40, marks=LONG)])
def test_job_that_keeps_opening_closing_and_forking(host, count):
    source = """
        import os, select, sys, kit, ttnn
        kit.tell()
        while not select.select([sys.stdin], [], [], 0)[0]:
            mesh = kit.open_mesh()
            held = kit.allocator(mesh)(kit.MIB)
            if os.fork() == 0:
                os._exit(0)
            assert os.wait()[1] == 0
            ttnn.close_mesh_device(mesh)
        sys.stdin.readline()
        mesh = kit.open_mesh()
        held = kit.allocator(mesh)(12 * kit.MIB)
        kit.pause(truth=kit.truth(mesh))
    """
    rng = random.Random(count)
    for _ in range(count):
        job, said = start(host, source)
        time.sleep(rng.uniform(0, 0.5))
        host.ttmem("attach", said["pid"])
        (chip,) = assert_counts(host, said["pid"], step(job)["truth"])["chips"]
        assert chip["board"] == "n150"
        assert job.finish() == 0 and complaints(job) == []


@pytest.mark.parametrize("count", [10, pytest.param(300, marks=LONG)])
@pytest.mark.parametrize("release", [RELEASES[0], RELEASES[-1]], ids=lambda each: each.version)
def test_close_that_is_under_way(host, release, count):
    """ttnn closes without the GIL. Each child loads the tracker as another thread closes its meshes."""
    source = f"""
        import ctypes, os, random, threading, time, kit, ttnn
        tracker = ctypes.CDLL("{TRACKER}")
        for seed in range({count}):
            if os.fork() == 0:
                mesh = kit.open_mesh(1, 2)
                parts = mesh.create_submeshes(ttnn.MeshShape(1, 1))
                held = [kit.allocator(each)(kit.MIB) for each in parts]
                def close():
                    time.sleep(random.Random(seed).uniform(0, 0.001))
                    for each in *parts, mesh:
                        ttnn.close_mesh_device(each)
                (closer := threading.Thread(target=close)).start()
                time.sleep(0.0005)
                assert tracker.ttmem_attach_self() == 0
                closer.join()
                mesh = kit.open_mesh(1, 2)
                new = kit.allocator(mesh)(12 * kit.MIB)
                kit.pause(truth=kit.truth(mesh))
                os._exit(0)
            assert os.wait()[1] == 0
    """
    python = python_with_ttnn(release.version, release.python)
    job = host.start(*untracked(host.script(source), board="n300", python=python))
    for _ in range(count):
        said = job.hear()
        assert_counts(host, said["pid"], said["truth"], chips=2)
        job.resume()
    assert job.finish() == 0 and complaints(job) == []


@pytest.mark.full
def test_job_that_exits_meanwhile_keeps_its_status(host):
    rng = random.Random(1)
    for _ in range(30):
        job, said = start(host, "import kit; mesh = kit.open_mesh(); kit.pause(); raise SystemExit(7)")
        attach = host.start(TTMEM, "attach", said["pid"], "--timeout", "5s")
        until(lambda: attach.poll() is not None or status_field(said["pid"], "TracerPid") != "0")  # noqa: B023
        time.sleep(rng.uniform(0, 0.1))
        assert job.finish() == 7, job.errors()
        assert attach.finish() in (0, 1)


@pytest.mark.parametrize("moment", ["imported", "closed", "open"])
def test_enable_at_any_time(host, installed, moment):
    script = host.script(f"""
        import kit, ttnn, ttmem
        if "{moment}" != "imported":
            mesh = kit.open_mesh()
            old = kit.allocator(mesh)(12 * kit.MIB)
        if "{moment}" == "closed":
            ttnn.close_mesh_device(mesh)
        assert not ttmem.is_enabled()
        ttmem.enable()
        ttmem.enable()
        if "{moment}" != "open":
            mesh = kit.open_mesh()
        with ttmem.measure() as measured, ttmem.scope("late"):
            new = kit.allocator(mesh)(24 * kit.MIB)  # new
            ttnn.relu(new)
        kit.pause(truth=kit.truth(mesh), start=measured.dram.start_bytes, peak=measured.dram.peak_bytes)
    """)
    command = untracked(script)
    command[-2] = installed / "python"
    said = host.start(*command).hear()
    (chip,) = assert_counts(host, said["pid"], said["truth"])["chips"]
    assert (chip["board"], chip["mock"]) == ("n150", True)
    assert chip["memory"]["dram"]["peak_quality"] == ("exact" if moment == "imported" else "lossy")
    assert said["start"] == (12 * MIB if moment == "open" else 0) and said["peak"] >= said["start"] + 48 * MIB
    buffers = host.json("buffers", said["pid"])["buffers"]
    (new,) = [each for each in buffers if each["role"] == "tensor"]
    assert (new["site"]["line"], new["site"]["scope"]) == (host.line("new"), "late")
    assert [op["op"] for op in host.json("ops", said["pid"])["ops"]] == ["UnaryDeviceOperation"]
