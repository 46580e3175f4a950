"""`ttmem attach`, and ttmem.enable() in a job that has ttnn already."""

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
from harness.attaching import BEFORE, BUSY, assert_counts, descendants, status_field, untracked
from harness.host import GIB, MIB, TRACKER, TTMEM, until
from harness.pythons import python_with_ttnn
from harness.standin import DRAM, Job, library
from harness.users import ANA, needs_root, run_as
from test_releases import RELEASES
from test_runtimes import SECOND_RUNTIME

LONG = [pytest.mark.full, pytest.mark.timeout(1800)]

IDLE = """
    import kit, ttnn
    mesh = kit.open_mesh(*SHAPE, l1_small_size=32 * kit.KIB, trace_region_size=8 * kit.MIB)
    alloc = kit.allocator(mesh)
    alloc(kit.GIB)
    old = [alloc(24 * kit.MIB), alloc(48 * kit.MIB), alloc(kit.MIB, "l1"), alloc(2048, "trace"), alloc(2048)]
    del old[0]
    kit.pause(truth=kit.truth(mesh), addresses=[each.buffer_address() for each in old])
    del old[0]
    new = alloc(72 * kit.MIB)  # new
    kit.pause(truth=kit.truth(mesh))
    ttnn.close_mesh_device(mesh)
    mesh = kit.open_mesh(*SHAPE)
    again = kit.allocator(mesh)(12 * kit.MIB)
    kit.pause(truth=kit.truth(mesh))
"""


def start(host, source, shape=(1, 1), env=None, **options):
    job = host.start(*untracked(host.script(source.replace("SHAPE", str(shape))), **options), env=env)
    return job, job.hear()


def step(job):
    job.resume()
    return job.hear()


def complaints(job):
    """The tracker's lines. `ttmem run`, which only lends the mock here, has two of its own."""
    lines = [line for line in job.errors().splitlines() if line.startswith("ttmem: ")]
    return [line for line in lines if not line.startswith(("ttmem: a mock", "ttmem: nothing was tracked"))]


def follow_idle(host, job, said, pid, chips=1, env=None):
    status = assert_counts(host, pid, said["truth"], chips, env)
    buffers = host.json("buffers", pid, env=env)["buffers"]
    assert sorted(each["address"] for each in buffers) == sorted(said["addresses"])
    assert {(each["site"]["file"], each["tensor"], each["role"]) for each in buffers} == {
        (BEFORE, None, None)
    }

    assert_counts(host, pid, step(job)["truth"], chips, env)
    (new,) = [
        each for each in host.json("buffers", pid, env=env)["buffers"] if each["site"]["file"] != BEFORE
    ]
    assert (new["site"]["line"], new["tensor"]["shape"]) == (host.line("new"), [72 * MIB // 64, 32])
    assert_counts(host, pid, step(job)["truth"], chips, env)
    assert job.finish() == 0 and complaints(job) == []
    return status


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


def test_the_past_is_unknown_and_the_rest_is_explained(host):
    job, said = start(
        host,
        """
        import kit, ttnn
        mesh = kit.open_mesh(trace_region_size=8 * kit.MIB)
        alloc = kit.allocator(mesh)
        alloc(8 * kit.GIB)
        x, weights = alloc(2048), alloc(3 * kit.GIB)
        ttnn.add(x, x)
        trace, _ = kit.capture(mesh, lambda: ttnn.add(x, x))
        kit.pause()
        leaked = []
        for _ in range(300):
            kit.replay(mesh, trace)
            for _ in range(16):  # More work than a weight's conversion, so that the clock need not decide.
                ttnn.add(x, x)
            leaked.append(alloc(kit.MIB))  # leaks
        try:
            alloc(10 * kit.GIB)  # refused
        except RuntimeError:
            kit.pause(truth=kit.truth(mesh))
        """,
    )
    pid = said["pid"]
    host.ttmem("attach", pid)
    assert "ran without the tracker" in host.ttmem("why", pid).stdout
    status = assert_counts(host, pid, step(job)["truth"])
    for chip in status["chips"][0], status["processes"][0]["chips"][0]:
        assert 3 * GIB < chip["memory"]["dram"]["peak_bytes"] < 8 * GIB
        assert chip["memory"]["dram"]["peak_quality"] == "lossy"
        assert chip["program_buffers"]["bytes_per_core"] is None
    table = host.ttmem().stdout
    assert table.count("GiB+") == 2 and "before an attach" in table  # The chip's peak, and the process's.
    assert "Least L1 margin" in (details := host.ttmem("-q").stdout) and "GiB+" in details
    assert host.ttmem("--query-chip=dram.peak_quality", "--format=csv,noheader").stdout == "lossy\n"
    placed = {
        (each["site"]["file"] == BEFORE, each["top_down"]) for each in host.json("buffers", pid)["buffers"]
    }
    assert placed == {(True, None), (False, False)}

    report = host.json("report", pid)
    assert (report["traces"], report["hazards"], report["l1_margin_exact"]) == (None, None, False)
    assert all(setting["needed"] is None for setting in report["settings"].values())
    assert host.json("ops", pid)["ops"] is None
    text = host.ttmem("report", pid).stdout
    assert "ran without the tracker" in text and "shared a chip" not in text
    (failure,) = host.json("why", pid)["failures"]
    assert failure["site"]["line"] == host.line("refused")
    assert failure["holders"][0]["site"]["file"] == BEFORE
    assert [leak["site"]["line"] for leak in host.json("leaks", pid)["leaks"]] == [host.line("leaks")]
    assert job.finish() == 0 and complaints(job) == []


def test_older_programs_count_as_work(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        x = kit.allocator(mesh)(kit.MIB)
        ttnn.add(x, x)
        kit.pause()
        kept = [ttnn.add(x, x) for _ in range(300)]  # leaks
        kit.pause()
    """
    job, said = start(host, source)
    host.ttmem("attach", said["pid"])
    step(job)
    (leak,) = host.json("leaks", said["pid"])["leaks"]
    assert (leak["site"]["line"], leak["may_be_load"]) == (host.line("leaks"), False)


def test_a_full_cache_that_turns_over_is_no_leak(host):
    job, said = start(
        host,
        """
        import collections, kit, ttnn
        alloc, cache = kit.allocator(kit.open_mesh()), collections.deque(maxlen=200)
        x = alloc(2048)
        for requests in 200, 150, 600:
            for _ in range(requests):
                for _ in range(8):
                    ttnn.add(x, x)
                cache.append(alloc(kit.MIB))
            kit.pause()
        """,
    )
    host.ttmem("attach", said["pid"])
    step(job)
    search = host.json("leaks", said["pid"])
    assert (search["leaks"], search["certain"]) == ([], False)
    assert "may only replace those from before the attach" in search["notices"][0]
    step(job)
    assert host.json("leaks", said["pid"])["leaks"] == []


def test_later_trace_is_known_unless_it_holds_an_older_program(host):
    job, said = start(
        host,
        """
        import kit, ttnn
        mesh = kit.open_mesh(trace_region_size=8 * kit.MIB)
        x = kit.allocator(mesh)(2048)
        ttnn.add(x, x)
        kit.pause()
        ttnn.relu(x)
        kit.capture(mesh, lambda: ttnn.relu(x))
        kit.pause()
        kit.capture(mesh, lambda: ttnn.add(x, x))
        kit.pause()
        """,
    )
    host.ttmem("attach", said["pid"])
    step(job)
    report = host.json("report", said["pid"])
    assert (len(report["traces"]), report["hazards"]) == (1, [])
    step(job)
    assert host.json("report", said["pid"])["hazards"] is None


def test_submeshes_are_adopted_with_their_parent(host):
    job, said = start(
        host,
        """
        import kit, ttnn
        mesh = kit.open_mesh(2, 4)
        rows = mesh.create_submeshes(ttnn.MeshShape(1, 4))
        corner = rows[0].create_submesh(ttnn.MeshShape(1, 1))
        ttnn.close_mesh_device(rows[1].create_submesh(ttnn.MeshShape(1, 2)))
        sizes = [(mesh, 12), (rows[1], 24), (corner, 48)]
        held = [kit.allocator(each)(size * kit.MIB) for each, size in sizes]
        kit.pause()
        del held[1]
        kit.pause()
        """,
        board="t3000",
    )

    def used():
        memory = [chip["memory"]["dram"] for chip in host.json("status")["chips"]]
        assert {each["quality"] for each in memory} == {"exact"}
        return sorted(each["used_bytes"] // MIB for each in memory)

    host.ttmem("attach", said["pid"])
    assert used() == [12, 12, 12, 36, 36, 36, 36, 60]
    step(job)
    assert used() == [12] * 7 + [60]


@pytest.mark.parametrize(
    ("holding", "cause"),
    [
        ("ttnn.experimental.create_prefetcher_pipe_space(mesh, core(2), core(3), 65536, 1)", "persistent L1"),
        pytest.param("kit.sub_devices(mesh, 32768)", "sub-devices", marks=pytest.mark.full),
        pytest.param("None", "hybrid", marks=pytest.mark.full),
    ],
    ids=["persistent", "sub-devices", "hybrid"],
)
def test_l1_from_outside_the_pools_is_not_called_exact(host, holding, cause):
    source = f"""
        import kit, ttnn
        mesh = kit.open_mesh()
        def core(x):
            return ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(x, 1), ttnn.CoreCoord(x, 1))])
        held = {holding}, kit.allocator(mesh)(kit.MIB, "l1")
        kit.pause(truth=kit.truth(mesh))
    """
    job, said = start(host, source, env={"TT_METAL_ALLOCATOR_MODE_HYBRID": str(int(cause == "hybrid"))})
    host.ttmem("attach", said["pid"])
    status = assert_counts(host, said["pid"], {"dram": said["truth"]["dram"]})
    l1 = status["chips"][0]["memory"]["l1"]
    assert (l1["used_bytes"], l1["quality"]) == (said["truth"]["l1"]["used_bytes"], "lossy")
    (complaint,) = complaints(job)
    assert cause in complaint


def test_second_runtime_is_adopted_too(host):
    copy = 'cp "$TT_METAL_MOCK_CLUSTER_DESC_PATH" p100.yaml'
    host.execute(*host.mock_job("", "p100")[:-1], "-c", f"import os; os.system({copy!r})")
    said = host.start(*untracked(host.script(SECOND_RUNTIME), host.folder / "p100.yaml")).hear()
    host.ttmem("attach", said["pid"])
    chips = [(chip["board"], chip["memory"]["dram"]["used_bytes"]) for chip in host.json("status")["chips"]]
    assert chips == [("n150", 48 * MIB), ("p100", 0)]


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
