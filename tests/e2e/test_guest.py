"""The tracker as a guest in a job, on the stand-in runtime: ways in, and bad conditions."""

import json
import os
import re
import subprocess
import sys

import pytest
from harness import standin
from harness.host import BUILD, MIB, ROOT, TRACKER
from harness.standin import DRAM, L1, LOCAL, REMOTE, SUB_DEVICE, Job

COMMANDS = [f"open {LOCAL}", "alloc 0 4096", "alloc 0 9999999999", "kernel -1 reader 64", "free 0 0", "close"]


def run(host, env, *prefix):
    """Runs a short job, checks that it did what it does untracked, and returns its lines on stderr."""
    result = host.execute(*prefix, standin.JOB, *COMMANDS, env=env)
    plain = host.execute(standin.JOB, *COMMANDS).stdout
    assert "Out of Memory" in plain
    assert re.sub(r'"pid": \d+', "", result.stdout) == re.sub(r'"pid": \d+', "", plain)
    return result.stderr.splitlines()


def memory(host, kind="dram"):
    return [chip["memory"][kind] for chip in host.json("status")["chips"]]


def test_exports_only_hooks_and_the_api_and_needs_only_glibc_and_libgcc(host):
    exports = [
        line.split()[-1] for line in host.execute("nm", "-D", "--defined-only", TRACKER).stdout.splitlines()
    ]
    hooks = [name for name in exports if not name.startswith("ttmem_")]
    assert all(name.startswith(("_ZN2tt", "_ZNK2tt", "_ZN4ttnn", "_ZNK4ttnn")) for name in hooks)
    assert len(hooks) == (ROOT / "src/tracker/symbols.h").read_text().count(", kHooked,")
    needed = re.findall(r"\(NEEDED\).*\[(\w+)", host.execute("readelf", "-d", TRACKER).stdout)
    assert set(needed) <= {"libc", "libm", "libgcc_s", "ld"}


def test_process_without_tt_metal_is_left_alone(host):
    result = host.execute("sh", "-c", "echo done; ls /proc/$$/task | wc -l", env={"LD_PRELOAD": str(TRACKER)})
    assert (result.stdout.split(), result.stderr) == (["done", "1"], "")
    assert list(host.ledgers.iterdir()) == []


@pytest.mark.parametrize("variant", ["whole", "no_free", "foreign"])
def test_switched_off_it_makes_and_says_nothing(host, variant):
    assert run(host, standin.tracked(variant) | {"TT_ALLOC_TRACKING_ENABLED": "0"}) == []
    assert list(host.ledgers.iterdir()) == []


def test_healthy_job_hears_nothing(host):
    assert run(host, standin.tracked()) == []
    assert len(list(host.ledgers.iterdir())) == 1


def test_linked_rather_than_preloaded(host):
    job = Job(host, env={}, program=BUILD / "bin/standin_job_linked")
    job("alloc", DRAM, MIB)
    assert [usage["used_bytes"] for usage in memory(host)] == [12 * MIB]


def test_loaded_by_the_job_itself(host):
    source = f"""
        import ctypes
        ctypes.CDLL({str(TRACKER)!r}, ctypes.RTLD_GLOBAL)
        runtime = ctypes.CDLL({str(standin.library())!r})
        runtime.standin_open((ctypes.c_uint64 * 1)(0x{LOCAL}), 1)
        print([runtime.standin_allocate({DRAM}, {MIB})], flush=True)
        input()
        """
    host.start(sys.executable, host.script(source)).hear()
    assert [usage["used_bytes"] for usage in memory(host)] == [12 * MIB]


def test_real_chips_are_shared_by_id_and_a_killed_job_leaves_nothing(host):
    first, second = Job(host, [LOCAL, REMOTE]), Job(host, [LOCAL])
    first("alloc", DRAM, MIB)
    second("alloc", DRAM, 2 * MIB)
    chips = host.json("status")["chips"]
    assert [(chip["id"], chip["gateway"], chip["mock"]) for chip in chips] == [
        (LOCAL, None, False),
        (REMOTE, LOCAL, False),
    ]
    assert [usage["used_bytes"] for usage in memory(host)] == [36 * MIB, 12 * MIB]
    first.process.end()
    assert [usage["used_bytes"] for usage in memory(host) if usage["used_bytes"]] == [24 * MIB]


def test_clear_and_sub_devices(host):
    job = Job(host)
    job("sub-device", 65536)
    job("alloc", L1, 1024)
    (l1,) = memory(host, "l1")
    assert (l1["used_bytes"], l1["capacity_bytes"]) == (64 * 1024, 64 * (MIB - 65536))
    job("alloc", SUB_DEVICE, 2048)
    assert memory(host, "l1")[0]["used_bytes"] == 64 * 1024 + 8 * 2048
    job("sub-device", 0)
    job("clear", L1)
    (l1,) = memory(host, "l1")
    assert (l1["used_bytes"], l1["capacity_bytes"]) == (0, 64 * MIB)


@pytest.mark.parametrize(("folder", "cause"), [("absent", "No such file"), ("/sys", "/sys")])
def test_unusable_folder_is_named_once(host, folder, cause):
    (line,) = run(host, standin.tracked() | {"TTMEM_DIR": str(host.folder / folder)})
    assert line.startswith("ttmem: ") and cause in line


def test_no_room_for_the_ledger_is_named_once(host):
    # A limit on file size stands in for a full file system. Passing it raises a signal that ends a process.
    (line,) = run(host, standin.tracked(), "prlimit", "--fsize=4096")
    assert line.startswith("ttmem: ") and re.search("too large|limit", line)
    assert list(host.ledgers.iterdir()) == []


@pytest.mark.parametrize(
    ("variant", "cause"),
    [
        ("no_kernels", "get_risc_binary; not tracked: kernels"),
        ("no_free", "deallocate; not tracked: buffers"),
        ("foreign", "none of the known hooks"),
    ],
)
def test_missing_hooks_are_named_once(host, variant, cause):
    (line,) = run(host, standin.tracked(variant))
    assert cause in line


def test_what_is_not_hooked_is_unknown_rather_than_zero(host):
    job = Job(host, env=standin.tracked("no_kernels"))
    job("alloc", DRAM, MIB)
    status = host.json("status")
    (chip,) = status["chips"]
    assert chip["memory"]["dram"]["used_bytes"] == 12 * MIB
    assert chip["kernels"]["application_bytes"] is None
    assert "get_risc_binary" in " ".join(status["notices"])
    job.process.end()

    job = Job(host, env=standin.tracked("no_free"))
    job("alloc", DRAM, MIB)
    status = host.json("status")
    assert "deallocate" in " ".join(status["notices"])
    assert all(
        chip["memory"]["dram"]["used_bytes"] is None
        for process in status["processes"]
        for chip in process["chips"]
    )


def test_warning_into_a_broken_pipe_does_not_kill_the_job(host):
    reader, writer = os.pipe()
    os.close(reader)
    env = host.env | standin.tracked("no_kernels")
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    status = subprocess.run([standin.JOB, *COMMANDS], env=env, stderr=writer, **quiet).returncode
    os.close(writer)
    assert status == 0


def test_warning_into_a_log_at_its_size_limit_does_not_kill_the_job(host):
    limit = 64 * MIB
    with (host.folder / "log").open("a") as log:
        log.truncate(limit)
        command = ["prlimit", f"--fsize={limit}", standin.JOB, *COMMANDS]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        env = host.env | standin.tracked("no_kernels")
        assert subprocess.run(command, env=env, stderr=log, **quiet).returncode == 0


def test_pending_cancellation_is_not_acted_on_inside_the_tracker(host):
    commands = [f"cancelled {command}" for command in (f"open {LOCAL}", "alloc 0 32", "alloc 0 32")]
    result = host.execute(standin.JOB, *commands, env=standin.tracked("no_kernels"))
    assert [json.loads(line)["address"] for line in result.stdout.splitlines()] == [0, 0, 32]
    assert "get_risc_binary" in result.stderr


def test_buffers_on_single_cores_are_left_out_of_the_total(host):
    job = Job(host, env=standin.tracked() | {"TT_METAL_ALLOCATOR_MODE_HYBRID": "1"})
    job("alloc", L1, 1024)
    job("on-core", 4096)
    job("on-core", 4096)
    assert memory(host, "l1")[0]["used_bytes"] == 64 * 1024


def test_threads_that_allocate_fail_and_compile_at_once(host):
    job = Job(host)
    job("threads", 200)
    status = host.json("status")
    (chip,) = status["chips"]
    assert [chip["memory"][kind]["used_bytes"] for kind in ("dram", "l1", "trace")] == [
        200 * 32 * banks for banks in (12, 64, 12)
    ]
    assert chip["kernels"]["application_bytes"] == 200 * 64
    assert [failure["count"] for failure in host.json("why", job.pid)["failures"]] == [200] * 3


def test_child_that_leaves_its_parents_scopes_has_a_sound_ledger(host):
    source = f"""
        import ctypes, os
        tracker = ctypes.CDLL({str(TRACKER)!r})
        tracker.ttmem_scope_enter(b"a name that only the parent's ledger has" * 20)
        tracker.ttmem_scope_enter(b"another" * 20)
        token = tracker.ttmem_scope_enter(b"inner")
        if os.fork() == 0:
            tracker.ttmem_scope_leave(tracker.ttmem_scope_enter(b"of the child"))
            tracker.ttmem_scope_leave(token)
            tracker.ttmem_report_allocation(0, ctypes.c_uint64(64), 0, ctypes.c_uint64(1))
            print([os.getpid()], flush=True)
        input()
        """
    (child,) = host.start(sys.executable, host.script(source), env={"TT_ALLOC_TRACKING_ENABLED": "1"}).hear()
    (buffer,) = host.json("buffers", child)["buffers"]
    assert buffer["site"].get("scope") is None
    assert host.json("report", child)["notices"] == []
