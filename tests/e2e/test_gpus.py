"""NVIDIA GPUs, through the stand-in NVML of tests/nvml."""

import pytest
from harness.daemon import Daemon
from harness.host import BUILD, GIB, until
from harness.sysfs import Driver


@pytest.fixture
def holder(host):
    Driver(host.sysroot, "n150")
    process = host.start("sleep", 1000)
    host.env |= {"LD_LIBRARY_PATH": str(BUILD / "lib/standin_nvml"), "STANDIN_PID": str(process.pid)}
    return process


def test_gpus_are_listed_beside_the_chips(host, holder):
    status = host.json()
    first, second = status["gpus"]
    processes = first.pop("processes")
    assert len(status["chips"]) == 1
    assert first == {
        "index": 0,
        "id": "GPU-0000",
        "name": "Stand-in GPU A",
        "used_bytes": 3 * GIB,
        "capacity_bytes": 80 * GIB,
        "temperature_celsius": 61,
        "power_watts": 212.5,
    }
    assert (processes[0]["pid"], processes[0]["command"]) == (holder.pid, "sleep 1000")
    assert [process["used_bytes"] for process in processes] == [2 * GIB] + 39 * [None]
    assert [second[name] for name in ("used_bytes", "temperature_celsius", "power_watts")] == 3 * [None]


@pytest.mark.parametrize("count", [1, 2, 3, 32, 40])
def test_the_wide_entries_of_early_r535_drivers_give_the_same_processes(host, holder, count):
    expected = [(holder.pid, 2 * GIB)] + [((1 << 22) + place, None) for place in range(1, count)]
    for layout in ({}, {"STANDIN_R535": "1"}, {"STANDIN_R535": "1", "STANDIN_PROTECTED": "2097152"}):
        processes = host.json(env=layout | {"STANDIN_COUNT": str(count)})["gpus"][0]["processes"]
        assert [(process["pid"], process["used_bytes"]) for process in processes] == expected, layout


def test_an_mps_client_is_listed(host, holder):
    client = host.start("sleep", 999)
    processes = host.json(env={"STANDIN_MPS": str(client.pid)})["gpus"][0]["processes"]
    assert [each["used_bytes"] for each in processes if each["command"] == "sleep 999"] == [GIB]


@pytest.mark.parametrize("view", ["status", "-L", "-q"])
def test_gpus_are_in_every_text_view(host, holder, view):
    assert "Stand-in GPU B" in host.ttmem(view).stdout


def test_the_daemon_keeps_their_history(host, holder):
    daemon = Daemon(host)
    (gpu,) = until(lambda: daemon.get("/api/v1/history?chip=gpu0")["chips"])
    sample = gpu["samples"][-1]
    assert (sample["used_bytes"]["dram"], sample["temperature_celsius"]) == (3 * GIB, 61)


def test_a_broken_nvml_is_named_and_a_host_with_no_gpu_is_quiet(host, holder):
    broken = host.json(env={"STANDIN_INIT": "18"})
    assert len(broken["chips"]) == 1 and broken["gpus"] == []
    assert "version mismatch" in broken["notices"][0]
    assert host.json(env={"STANDIN_INIT": "9"})["notices"] == []
