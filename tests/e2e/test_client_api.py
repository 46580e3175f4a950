"""The C and C++ interfaces of include/ttmem/, and their examples."""

import ctypes
import json
import os
import signal

import pytest
from harness.host import BUILD, KIB, MIB, ROOT, until
from harness.reporter import DISABLED, DRAM, INVALID_ARGUMENT, L1, L1_SMALL, NOT_FOUND, TRACE, Reporter


def only_chip(host):
    (chip,) = host.json("status")["chips"]
    return chip


def used(host):
    return {
        kind: usage["used_bytes"] for kind, usage in only_chip(host)["memory"].items() if usage["used_bytes"]
    }


@pytest.mark.parametrize(
    ("env", "enabled"),
    [
        ({}, False),
        ({"TT_ALLOC_TRACKING_ENABLED": "1"}, True),
        ({"TT_TRACK_ALLOCATIONS": "1"}, True),
        ({"TT_TRACK_ALLOCATIONS": "1", "TT_ALLOC_TRACKING_ENABLED": "0"}, False),
    ],
)
def test_switches(host, env, enabled):
    job = Reporter(host, env=env)
    job("alloc", 0, MIB, DRAM, 1, result=0 if enabled else DISABLED)
    assert job.enabled == enabled
    assert bool(os.listdir(host.ledgers)) == enabled


def test_each_type_is_counted_until_the_process_dies(host):
    job = Reporter(host)
    for number, kind in enumerate([DRAM, L1, 2, L1_SMALL, TRACE]):
        job("alloc", 3, 1000 << number, kind, number)
    assert used(host) == {"dram": 1000, "l1": 2000, "l1_small": 12000, "trace": 16000}
    assert only_chip(host)["index"] == 3
    assert only_chip(host)["memory"]["dram"]["largest_free_bytes_per_bank"] is None
    job.child.end()
    assert host.json("status")["processes"] == []


def test_repeated_and_unknown_ids(host):
    job = Reporter(host)
    job("alloc", 0, 100, DRAM, 7)
    job("alloc", 0, 300, DRAM, 7)
    job("alloc", 0, 50, L1, 7)
    assert used(host) == {"dram": 300, "l1": 50}
    job("free", 0, 7)
    job("free", 0, 8, result=NOT_FOUND)
    assert used(host) == {"dram": 300}
    job("free", 0, 7)
    job("free", 0, 7, result=NOT_FOUND)
    assert used(host) == {}


def test_any_64_bits_are_an_id(host):
    job = Reporter(host)
    ids = [0, 1 << 63, (1 << 64) - 1]
    for number in ids:
        job("alloc", 0, MIB, DRAM, number)
    assert used(host) == {"dram": 3 * MIB}
    host.json("report", job.pid)
    for number in ids:
        job("free", 0, number)
    assert used(host) == {}


def test_bad_arguments_are_refused_and_shown(host):
    job = Reporter(host)
    job("alloc", 0, 100, DRAM, 1)
    for words in (
        ("alloc", -1, 1, DRAM, 2),
        ("alloc", 1024, 1, DRAM, 2),
        ("alloc", 0, 1, 5, 2),
        ("kernel", 0, 1, 3, 2),
    ):
        job(*words, result=INVALID_ARGUMENT)
    assert used(host) == {"dram": 100}
    assert "refused a report" in host.ttmem("report", job.pid).stdout


def test_circular_buffers_and_kernels(host):
    job = Reporter(host)
    for _ in range(3):
        job("cb", 0, 4 * KIB, 1)
        job("kernel", 0, 50 * KIB, 0, 1)
    job("cb", 0, 8 * KIB, 2)
    job("cb_free", 0, 1)
    job("kernel", 0, 56 * KIB, 1, 2)
    job("kernel", 0, 46 * KIB, 2, 3)
    chip = only_chip(host)
    assert chip["program_buffers"] == {
        "bytes_per_core": 8 * KIB,
        "peak_bytes_per_core": 12 * KIB,
        "least_margin_bytes_per_core": None,
    }
    assert chip["kernels"] == {
        "application_bytes": 50 * KIB,
        "fabric_bytes": 56 * KIB,
        "dispatch_bytes": 46 * KIB,
    }
    job("unload", 0, 1)
    job("unload", 0, 1, result=NOT_FOUND)
    job("cb_free", 0, 1, result=NOT_FOUND)
    assert only_chip(host)["kernels"]["application_bytes"] == 0


def test_labels(host):
    job = Reporter(host)
    job("alloc", 0, MIB, L1, 1)
    assert job("get_label", 0, 1)["label"] == ""
    job("label", 0, 1, "kv cäche")
    assert job("get_label", 0, 1)["label"] == "kv cäche"
    assert "kv cäche" in json.dumps(host.json("buffers", job.pid), ensure_ascii=False)
    job("free", 0, 1)
    job("label", 0, 1, "late", result=NOT_FOUND)
    job("alloc", 0, MIB, L1, 1)
    assert job("get_label", 0, 1)["label"] == ""


def test_threads(host):
    Reporter(host)("threads", 0, KIB, 8, 2000)
    assert used(host) == {"dram": 8 * 1000 * KIB}


def test_forked_child_is_a_process_of_its_own(host):
    def holders():
        processes = host.json("status")["processes"]
        return {process["pid"]: process["chips"][0]["memory"]["dram"]["used_bytes"] for process in processes}

    job = Reporter(host)
    job("alloc", 0, MIB, DRAM, 1)
    child = job("fork", 0, KIB)["pid"]
    assert holders() == {job.pid: MIB, child: KIB}
    os.kill(child, signal.SIGKILL)
    until(lambda: holders() == {job.pid: MIB})


def test_identified_devices_meet_whatever_their_numbers(host):
    for device in 0, 5:
        job = Reporter(host)
        job("identify", device, 0x26190302B)
        job("alloc", device, MIB, DRAM, 1)
    assert only_chip(host)["id"] == "26190302b"
    assert used(host) == {"dram": 2 * MIB}


def test_unusable_folder_warns_once(host):
    job = Reporter(host, env={"TT_TRACK_ALLOCATIONS": "1", "TTMEM_DIR": str(host.folder / "missing")})
    for number in range(3):
        job("alloc", 0, MIB, DRAM, number, result=DISABLED)
    assert job.child.finish() == 0
    (warning,) = job.child.errors().splitlines()
    assert "missing" in warning


@pytest.mark.parametrize(("example", "peak"), [("c", 80 * MIB), ("cpp", 4 * MIB)])
def test_reporting_examples(host, example, peak):
    host.ttmem("run", "--json", "run.json", "--", BUILD / f"bin/example_report_{example}")
    (chip,) = json.loads((host.folder / "run.json").read_text())["chips"]
    assert (chip["memory"]["dram"]["peak_bytes"], chip["memory"]["dram"]["used_bytes"]) == (peak, 0)


def test_buffers_have_the_callers_line(host):
    job = Reporter(host)
    job("alloc", 0, MIB, DRAM, 1)
    assert f"{(ROOT / 'tests/client/test_client.c').name}:" in host.ttmem("buffers", job.pid).stdout


def test_query_example(host):
    assert host.execute(BUILD / "bin/example_query").stdout == ""
    job = Reporter(host)
    job("alloc", 2, 4096, DRAM, 1)
    shown = host.execute(BUILD / "bin/example_query").stdout
    assert shown == f"chip 2: 4096 of N/A bytes (exact)\n  pid {job.pid}: 4096\n"


def test_query_past_the_end_is_null(host, monkeypatch):
    for name in "TTMEM_DIR", "TTMEM_SYSROOT", "TTMEM_SOCKET", "TTMEM_STATE_DIR":
        monkeypatch.setenv(name, host.env[name])
    Reporter(host)("alloc", 0, 4096, DRAM, 1)
    library = ctypes.CDLL(BUILD / "lib/libttmem_query.so.1")
    take, process = library.ttmem_snapshot_take, library.ttmem_snapshot_process
    take.restype = process.restype = ctypes.c_void_p
    process.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t
    snapshot = ctypes.c_void_p(take())
    assert process(snapshot, 0, 0)
    assert not any([process(snapshot, 0, 1), process(snapshot, 1, 0), process(None, 0, 0)])
    library.ttmem_snapshot_free(snapshot)
