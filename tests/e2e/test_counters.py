"""tt-metal's own counter files, for jobs that run without the tracker."""

import os
import signal
import struct
import sys
import time
from pathlib import Path

import pytest
from harness.daemon import Daemon
from harness.descriptor import DESCRIPTOR
from harness.host import MIB, TTMEM, until
from harness.sysfs import Driver
from harness.users import ANA, needs_root

JOB = """
    import kit
    mesh = kit.open_mesh()
    alloc = kit.allocator(mesh)
    held = [alloc(6 * kit.MIB), alloc(kit.MIB, "l1")]
    kit.pause()
"""
MAPPER = """
import json, mmap, os, sys
with open("/proc/sys/kernel/ns_last_pid", "w") as last:
    last.write(str(int(sys.argv[2]) - 1))
if os.fork() == 0:
    with open(sys.argv[1], "r+b") as file:
        counters = mmap.mmap(file.fileno(), 0)
    counters[16] += 1  # How many have attached.
    print(json.dumps({"pid": int(os.readlink("/proc/self"))}), flush=True)
    sys.stdin.read()
else:
    os.wait()
"""


def counter_file(host, chip_id, slots, version=3, state=0):
    """Each slot is (pid, name, time of the last update, DRAM bytes)."""
    data = bytearray(8576)
    struct.pack_into("<II", data, 0, version, len(slots))
    struct.pack_into("<I", data, 8536, state)
    for place, (pid, name, updated, dram) in enumerate(slots):
        struct.pack_into("<i4x5QQ64s", data, 856 + 120 * place, pid, dram, 0, 0, 0, 0, updated, name)
    path = host.ledgers / f"tt_device_{chip_id}_memory"
    path.write_bytes(data)
    return path


def test_files_of_the_real_runtime_and_a_killed_job(host):
    # tt-metal always writes to /dev/shm, so the job's chip gets an id that nothing else on this machine has.
    chip_id = (0x7E57 << 32) + os.getpid()
    descriptor = host.script(DESCRIPTOR.format(chip_id=chip_id), "cluster.yaml")
    untracked = ["env", "-u", "LD_PRELOAD", "-u", "TT_METAL_SHM_TRACKING_DISABLED"]
    written = Path(f"/dev/shm/tt_device_{chip_id}_memory")
    try:
        run = host.start(
            TTMEM, "run", "--mock", descriptor, "--", *untracked, sys.executable, host.script(JOB)
        )
        pid = run.hear()["pid"]
        path = written.rename(host.ledgers / written.name)
    finally:
        written.unlink(missing_ok=True)

    status = host.json()
    (chip,), (process,) = status["chips"], status["processes"]
    assert (chip["id"], chip["remote"], process["pid"]) == (f"{chip_id:x}", False, pid)
    assert {"used_bytes": 6 * MIB, "quality": "approximate"}.items() <= chip["memory"]["dram"].items()
    assert chip["memory"]["l1"]["used_bytes"] == MIB

    content = path.read_bytes()
    os.kill(pid, signal.SIGKILL)
    run.finish()
    status = host.json()
    assert (status["chips"], status["processes"]) == ([], [])
    assert struct.pack("<i", pid) in content and path.read_bytes() == content


def test_counters_join_the_drivers_chips_and_holders(host):
    holder = host.start("sleep", 1000)
    Driver(host.sysroot, "n300")[0].hold(holder.pid)
    counter_file(host, 0x26190302B, [(holder.pid, b"sleep", time.time_ns(), 2 * MIB)])
    counter_file(
        host, 0x36190302B, [(holder.pid, b"sleep", time.time_ns(), 3 * MIB)], version=4, state=0x52454459
    )
    status = host.json()
    assert [process["source"] for process in status["processes"]] == ["counters"]
    dram = [chip["memory"]["dram"] for chip in status["chips"]]
    assert [(usage["used_bytes"], usage["quality"]) for usage in dram] == [
        (2 * MIB, "approximate"),
        (3 * MIB, "approximate"),
    ]
    assert "~2.00 MiB" in host.ttmem().stdout


@pytest.mark.parametrize(("system", "linked_id"), [("p150", 0x010004061190302B << 5), ("n150", 0x56190302B)])
def test_the_id_of_a_linked_chip_makes_no_second_row(host, system, linked_id):
    Driver(host.sysroot, system)
    counter_file(host, linked_id, [(os.getpid(), b"", 0, MIB)])
    (chip,) = host.json()["chips"]
    assert (chip["device"], chip["memory"]["dram"]["used_bytes"]) == (0, MIB)


@pytest.mark.parametrize("misfit", [None, "name", "start", pytest.param("user", marks=needs_root)])
def test_a_slot_that_nobody_maps_goes_only_to_a_process_that_fits_in_all_ways(host, misfit):
    pid = host.start("sleep", 1000).pid
    name = b"python" if misfit == "name" else b"sleep"
    updated = 10**18 if misfit == "start" else time.time_ns()
    path = counter_file(host, 1, [(pid, name, updated, MIB), (-1, b"", 0, MIB)])
    if misfit == "user":
        os.chown(path, ANA, ANA)
    assert dram_by_pid(host.json()) == ({} if misfit else {pid: MIB})


def dram_by_pid(status):
    return {each["pid"]: each["chips"][0]["memory"]["dram"]["used_bytes"] for each in status["processes"]}


def start_in_container(host, path, inner_pid):
    """Returns our pid for a process that maps the file, and has `inner_pid` in a namespace of its own."""
    container = host.start("unshare", "--pid", "--fork", sys.executable, "-c", MAPPER, path, inner_pid)
    return container.hear()["pid"]


@needs_root
def test_a_slot_goes_to_the_container_that_maps_the_file_and_not_to_our_process_of_that_pid(host):
    bystander = host.start("sleep", 1000).pid
    slot = (bystander, b"sleep", time.time_ns())
    first, second = (counter_file(host, chip, [(*slot, chip * MIB)]) for chip in (1, 2))
    pids = [start_in_container(host, path, bystander) for path in (first, second)]
    assert dram_by_pid(host.json()) == {pids[0]: MIB, pids[1]: 2 * MIB}


@needs_root
def test_a_slot_is_followed_as_containers_with_the_same_pid_come_and_go(host):
    path = counter_file(host, 1, [(7, b"python", time.time_ns(), MIB)])
    daemon = Daemon(host)
    assert daemon.status()["processes"] == []
    first = start_in_container(host, path, 7)
    assert until(lambda: dram_by_pid(daemon.status())) == {first: MIB}
    second = start_in_container(host, path, 7)
    until(lambda: any("same pid" in notice for notice in daemon.status()["notices"]))
    assert daemon.status()["processes"] == []
    os.kill(first, signal.SIGKILL)
    assert until(lambda: dram_by_pid(daemon.status())) == {second: MIB}


@pytest.mark.parametrize("damage", ["short", "zeros", "initialising", "pipe", "link"])
def test_a_file_that_is_not_ready_or_no_file_is_passed_over(host, damage):
    slots = [(os.getpid(), b"", 0, MIB)]
    good = counter_file(host, 1, slots)
    bad = counter_file(host, 2, slots, version=4, state=1)
    if damage in ("short", "zeros"):
        bad.write_bytes(good.read_bytes()[:1000] if damage == "short" else bytes(8576))
    elif damage != "initialising":
        bad.unlink()
        os.mkfifo(bad) if damage == "pipe" else bad.symlink_to(good)
    assert [chip["id"] for chip in host.json()["chips"]] == ["1"]


def test_a_newer_layout_is_named_and_not_guessed_at(host):
    counter_file(host, 1, [(os.getpid(), b"", 0, MIB)], version=5)
    status = host.json()
    assert status["processes"] == [] and status["counters"]["counter_files_not_understood"] == 1
    assert any("unknown layout" in notice for notice in status["notices"])
