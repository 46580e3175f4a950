"""What ttmem makes of the driver's files, on generated trees."""

import ctypes
import os
import subprocess

import pytest
from harness.host import GIB, MIB, TTMEM
from harness.standin import DRAM, LOCAL, REMOTE, Job
from harness.sysfs import Driver, write
from harness.watch import Watch

ALL_ONES = 4294967295


def telemetry(host):
    return host.json()["chips"][0]["telemetry"]


@pytest.mark.parametrize(
    ("system", "count", "first_id", "arch", "dram", "l1"),
    [
        ("n150", 1, "10001861190302b", "wormhole_b0", 12 * GIB, 107_937_792),
        ("t3000", 8, "26190302b", "wormhole_b0", 12 * GIB, 95_944_704),
        ("p150", 1, "a51c000000000001", "blackhole", 32 * GIB, 188_743_680),
        ("galaxy", 32, "a51c000000000001", "wormhole_b0", 12 * GIB, 119_930_880),
    ],
)
def test_each_system_has_one_row_for_each_chip(host, system, count, first_id, arch, dram, l1):
    Driver(host.sysroot, system)
    status = host.json()
    chips = status["chips"]
    assert [chip["index"] for chip in chips] == list(range(count))
    assert chips[0]["id"] == first_id and len({chip["id"] for chip in chips}) == count
    for chip in chips:
        memory = chip["memory"]
        assert (chip["arch"], memory["dram"]["capacity_bytes"], memory["l1"]["capacity_bytes"]) == (
            arch,
            dram,
            l1,
        )
        assert memory["dram"]["used_bytes"] == 0
        expected = None if chip["remote"] else pytest.approx(35.1 + chip["device"])
        assert chip["telemetry"]["temperature_celsius"] == expected
    assert (status["driver_version"], status["processes"], status["notices"]) == ("2.7.0", [], [])


def test_every_reading_is_in_its_unit(host):
    Driver(host.sysroot, "p150")[0].set(tt_heartbeat=77)
    expected = {
        "state": "ok",
        "temperature_celsius": 35.1,
        "temperature_limit_celsius": 75,
        "power_watts": 12,
        "power_limit_watts": 85,
        "voltage_volts": 0.795,
        "current_amperes": 15,
        "aiclk_mhz": 800,
        "axiclk_mhz": 900,
        "arcclk_mhz": 540,
        "fan_rpm": 2068,
        "heartbeat": 77,
        "pcie_generation": 5,
        "pcie_lanes": 16,
        "firmware": "19.6.0.0",
    }
    assert expected.items() <= telemetry(host).items()


def test_a_remote_chip_is_listed_under_its_gateway(host):
    Driver(host.sysroot).add(0, "n300", serial=0x0100014611834045)
    remote = host.json()["chips"][1]
    assert (remote["name"], remote["gateway"], remote["device"]) == ("361834045R", "261834045", None)
    assert remote["telemetry"]["state"] == "unavailable"


@pytest.mark.parametrize("mark", [ALL_ONES, 0, "unreadable"])
def test_a_chip_with_no_fan_is_healthy(host, mark):
    device = Driver(host.sysroot, "p150")[0]
    device.set(fan1_input=mark)
    if mark == "unreadable":  # A folder opens and then fails to be read, as a file that gives ENODATA does.
        device.path("fan1_input").unlink()
        device.path("fan1_input").mkdir()
    assert {"state": "ok", "fan_rpm": None}.items() <= telemetry(host).items()


@pytest.mark.parametrize(
    ("name", "value", "field"),
    [
        ("temp1_input", 65535000, "temperature_celsius"),
        ("temp1_input", 4095937, "temperature_celsius"),
        ("temp1_input", "junk", "temperature_celsius"),
        ("power1_input", 4293967296, "power_watts"),
        ("curr1_input", 4294966296, "current_amperes"),
        ("in0_input", ALL_ONES, "voltage_volts"),
        ("tt_aiclk", 10**30, "aiclk_mhz"),
    ],
)
def test_an_impossible_value_is_dropped_alone(host, name, value, field):
    Driver(host.sysroot, "n150")[0].set(**{name: value})
    assert {"state": "suspect", field: None, "axiclk_mhz": 900}.items() <= telemetry(host).items()


def test_a_dead_chip_keeps_its_id_and_its_last_good_values(host):
    device = Driver(host.sysroot, "n300")[0]
    watch = Watch(host)
    watch.until_telemetry(0, state="ok")
    device.set(temp1_input=65535999)
    watch.until_telemetry(0, state="suspect")
    device.set(tt_serial=16 * "F", power1_input=4293967296, tt_card_type="unknown", tt_asic_id=16 * "F")
    status = watch.until(lambda status: status["notices"])
    assert [chip["id"] for chip in status["chips"]] == ["26190302b", "36190302b"]
    last = {"state": "stale", "temperature_celsius": 35.1, "power_watts": 12}
    assert last.items() <= status["chips"][0]["telemetry"].items()
    assert "not responding" in status["notices"][0]
    watch.until(lambda status: status["chips"][0]["telemetry"]["age_seconds"] > 1)

    (never_seen_alive,) = host.json()["chips"]
    assert never_seen_alive["id"] == device.address
    assert {"state": "suspect", "temperature_celsius": None}.items() <= never_seen_alive["telemetry"].items()
    device.publish()
    watch.until_telemetry(0, state="ok")


def test_a_heartbeat_that_stops_makes_frozen_values_stale(host):
    device = Driver(host.sysroot, "n150")[0]
    device.set(tt_heartbeat=5)
    watch = Watch(host)
    watch.until(lambda status: status["notices"] and status["chips"][0]["telemetry"]["state"] == "stale")
    device.set(tt_heartbeat=6)
    watch.until_telemetry(0, state="ok", heartbeat=6)


def test_a_chip_that_has_published_nothing_is_listed_by_its_address(host):
    device = Driver(host.sysroot).add(0, "n150", bare=True)
    watch = Watch(host)
    (chip,) = watch.until_telemetry(0, pcie_lanes=16)["chips"]
    assert (chip["id"], chip["arch"], chip["board"]) == ("0000:01:00.0", "wormhole_b0", None)
    assert {"state": "unavailable", "power_watts": None}.items() <= chip["telemetry"].items()
    assert chip["memory"]["dram"]["capacity_bytes"] is None
    device.publish()
    status = watch.until(lambda status: status["chips"][0]["id"] == "10001861190302b")
    assert [chip["board"] for chip in status["chips"]] == ["n150"]


def test_holders_are_counted_once_and_zero_is_someone_unseen(host):
    holder = host.start("sleep", 1000)
    Driver(host.sysroot, "t3000")[1].hold(0, 0, holder.pid, holder.pid)
    status = host.json()
    assert [(each["pid"], each["command"]) for each in status["processes"]] == [
        (None, None),
        (holder.pid, "sleep 1000"),
    ]
    assert [chip["id"] for chip in status["processes"][1]["chips"]] == ["26190302c", "36190302c"]
    dram = [chip["memory"]["dram"] for chip in status["chips"]]
    assert [usage["used_bytes"] for usage in dram] == 2 * [0, None, 0, 0]
    assert dram[1]["quality"] == "untracked"


def test_host_memory_comes_from_mappings(host):
    device = Driver(host.sysroot, "n150")[0]
    device.hold(4242, 77)
    device.set_mappings(
        [
            (4242, "a DMA_BUF name", "OPEN_FD", ""),
            (
                4242,
                "a DMA_BUF name",
                "PIN_PAGES",
                "VA: 0x7f3a00000000 -> IOVA: 0x3c0000000 (size=0x40000000)",
            ),
            (
                4242,
                "a DMA_BUF name",
                "PIN_PAGES+IATU",
                "VA: 0x7f3a4 -> PA: 0x14 -> NOC: 0x0 (size=0x40000000)",
            ),
            (4242, "a DMA_BUF name", "DMA_BUF", "ID: 0   -> PA: 0xfe000000 (size=0x100000)"),
            (4242, "a DMA_BUF name", "TLB-alloc", "ID: 12 "),
            (4242, "a DMA_BUF name", "TLB-alloc", "ID: 13 "),
            (4242, "a DMA_BUF name", "BAR", "BAR0 UC (offset=0x1fc00000, size=0x300000)"),
            (4242, "a DMA_BUF name", "TLB", "ID: 12  WC -> BAR0 + 0xc00000 (size=0x100000)"),
            (77, "python3", "OPEN_FD", ""),
            ("", "", "...locked", ""),
        ]
    )
    assert [process["chips"][0]["mappings"] for process in host.json()["processes"]] == [
        {"pinned_bytes": 0, "dma_buffer_bytes": 0, "tlb_windows": 0, "complete": False},
        {"pinned_bytes": 2 * GIB, "dma_buffer_bytes": MIB, "tlb_windows": 2, "complete": True},
    ]


def test_device_numbers_are_labels_and_not_places(host):
    Driver(host.sysroot).add(2, "n150").hold(os.getpid())
    status = host.json()
    assert [(chip["index"], chip["device"]) for chip in status["chips"]] == [(0, 2)]
    assert status["processes"][0]["chips"][0]["id"] == status["chips"][0]["id"]


@pytest.mark.parametrize("address", ["0000:01:00.0", "0000:41:00.0"])
def test_a_chip_that_leaves_is_offline_and_returns_as_itself(host, address):
    driver = Driver(host.sysroot, "n150")
    watch = Watch(host)
    (before,) = watch.until_telemetry(0, state="ok")["chips"]
    driver[0].unplug()
    (gone,) = watch.until_telemetry(0, state="offline")["chips"]
    assert (gone["id"], gone["device"], gone["memory"]["dram"]["used_bytes"]) == (before["id"], None, None)
    driver.add(5, "n150", address, driver[0].serial)
    status = watch.until(lambda status: status["chips"][-1]["telemetry"]["temperature_celsius"] == 40.1)
    assert [(chip["id"], chip["device"]) for chip in status["chips"]] == [(before["id"], 5)]


def test_a_read_that_blocks_holds_up_nothing_else(host):
    driver = Driver(host.sysroot, "t3000")
    watch = Watch(host)
    watch.until_telemetry(0, state="ok")
    os.mkfifo(host.folder / "blocked")
    (host.folder / "blocked").replace(driver[0].path("temp1_input"))
    watch.until_telemetry(0, state="stale", temperature_celsius=35.1)
    driver[1].set(temp1_input=70000)
    driver[0].hold(os.getpid())
    watch.until_telemetry(1, state="ok", temperature_celsius=70)
    watch.until(lambda status: status["processes"])

    status = host.json()
    assert status["chips"][0]["id"] == "0000:01:00.0" and status["chips"][1]["telemetry"]["state"] == "ok"
    assert "device 0 is not responding" in status["notices"][0]


def test_pcie_rates_follow_the_counters(host):
    device = Driver(host.sysroot, "n150")[0]
    watch = Watch(host)
    watch.until_telemetry(0, pcie_to_chip_bytes_per_second=0)
    for step in range(1, 100):  # A rate lasts for one reading, which a status may miss.
        device.set(slv_posted_wr_data_word_received1=step)
        rates = watch.child.hear()["chips"][0]["telemetry"]
        if rates["pcie_to_chip_bytes_per_second"]:
            break
    assert rates["pcie_to_chip_bytes_per_second"] > 0 and rates["pcie_from_chip_bytes_per_second"] == 0


def test_no_command_opens_the_device(host):
    Driver(host.sysroot, "n300")
    node = host.sysroot / "dev/tenstorrent/0"
    write(node, "")
    libc, in_open = ctypes.CDLL(None), 0x20
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(node), in_open) >= 0
        for arguments in (["status"], ["-q"], ["doctor"], ["wait"]):
            host.ttmem(*arguments)
        assert events.read(4096) is None
        node.read_text()
        assert events.read(4096)


def test_a_driver_without_pids_leaves_usage_unknown(host):
    Driver(host.sysroot, "n150", version="1.34")[0].pids.unlink()
    status = host.json()
    assert status["chips"][0]["memory"]["dram"]["used_bytes"] is None
    assert ["upgrade to tt-kmd" in notice for notice in status["notices"]] == [True]


def test_no_driver_gets_one_line_with_the_remedy(host):
    (notice,) = host.json()["notices"]
    assert "modprobe tenstorrent" in notice and notice in host.ttmem().stdout


def test_no_permission_gets_one_line_and_the_rest_is_shown(host):
    driver = Driver(host.sysroot, "t3000")
    for device in driver.devices:
        device.pids.chmod(0)
        device.path("power1_input").chmod(0)
    without_privilege = (
        ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    )
    text = host.execute(*without_privilege, TTMEM).stdout
    assert text.count("permission denied") == 1 and "35°C" in text and "0 B /" not in text


def test_a_closed_pipe_ends_the_command_quietly(host):
    Driver(host.sysroot, "galaxy")
    reading, writing = os.pipe()
    os.close(reading)
    for flags in (["-w"], ["-q"], ["--query-chip=id", "-w"]):
        result = subprocess.run([TTMEM, *flags], stdout=writing, stderr=subprocess.PIPE, env=host.env)
        assert result.stderr == b""
    os.close(writing)


def test_a_tracked_job_and_the_driver_make_one_row_for_each_chip(host):
    driver = Driver(host.sysroot, "t3000")
    job = Job(host, [LOCAL, REMOTE])
    job("alloc", DRAM, MIB)
    driver[0].hold(job.pid, job.pid)
    status = host.json()
    assert len(status["chips"]) == 8
    assert [(process["pid"], process["source"]) for process in status["processes"]] == [(job.pid, "ledger")]
    dram = [chip["memory"]["dram"] for chip in status["chips"]]
    assert [usage["used_bytes"] for usage in dram] == 2 * [dram[0]["banks"] * MIB, 0, 0, 0]
    assert {usage["quality"] for usage in dram} == {"exact"}
    assert status["chips"][0]["telemetry"]["temperature_celsius"] == 35.1

    driver[0].hold(job.pid, os.getpid())
    shared = host.json()["chips"][0]["memory"]["dram"]
    assert (shared["used_bytes"], shared["quality"]) == (dram[0]["used_bytes"], "untracked")
