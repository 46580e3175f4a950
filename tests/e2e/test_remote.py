"""Remote telemetry: the real tt-umd wheel, in ttmem's helper, against the stand-in n300 of tests/n300."""

import importlib.util
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from harness.daemon import Daemon
from harness.host import BUILD, ROOT, has_ended, until
from harness.pythons import python_with_umd
from harness.sysfs import Driver
from harness.watch import Watch

RELEASES = ["0.9.12", "0.9.14"]
READING = {
    "state": "ok",
    "temperature_celsius": 42.5,
    "power_watts": 21,
    "aiclk_mhz": 501,
    "voltage_volts": 0.8,
}


class Boards:
    """Stand-in n300s, for the driver and for UMD. With n boards, chip n is the first board's remote chip."""

    def __init__(self, host, count=1, release=RELEASES[-1]):
        self.driver = Driver(host.sysroot)
        self.devices = [self.driver.add(number, "n300") for number in range(count)]
        self.folder = host.folder / "n300"
        for number in range(count):
            (self.folder / str(number)).mkdir(parents=True)
        shutil.copy(BUILD / "lib/libstandin_n300.so", self.folder)
        ttnn = Path(importlib.util.find_spec("ttnn").origin).parent
        shutil.copy(
            ttnn / "tt_metal/soc_descriptors/wormhole_b0_80_arch.yaml", self.folder / "soc_descriptor.yaml"
        )
        host.env |= {
            "TTMEM_UMD_PYTHON": str(python_with_umd(release)),
            "PYTHONPATH": str(ROOT / "tests/n300"),
            "STANDIN_FOLDER": str(self.folder),
        }

    def fault(self, name, board=0):
        return self.folder / str(board) / name

    def starts(self, board=0):
        """The pid and the time of each helper that was started."""
        log = self.fault("starts", board)
        lines = log.read_text().splitlines() if log.exists() else []
        return [(int(line.split()[0]), float(line.split()[1])) for line in lines]


@pytest.fixture(autouse=True)
def remove_lock_files(host):
    """With a simulator, UMD numbers its devices after the process, and leaves their locks in /dev/shm."""
    yield
    for child in host.children:
        child.end()
    for log in host.folder.glob("n300/*/starts"):
        for pid in map(int, log.read_text().split()[::2]):
            for lock in Path("/dev/shm").glob(f"TT_UMD_LOCK.*_{32 * pid}_*"):
                lock.unlink(missing_ok=True)


@pytest.mark.parametrize("release", RELEASES)
def test_remote_chips_are_read_with_new_and_old_firmware(host, release):
    boards = Boards(host, 2, release)
    boards.fault("old_firmware", 1).touch()
    status = host.json("--remote")
    assert [chip["name"] for chip in status["chips"]] == [
        "26190302b",
        "26190302c",
        "36190302bR",
        "36190302cR",
    ]
    for chip, firmware in zip(status["chips"][2:], ["19.5.0", "18.3.0"], strict=True):
        assert (READING | {"firmware": firmware}).items() <= chip["telemetry"].items(), status["notices"]
    until(lambda: has_ended(boards.starts()[0][0]))


def test_nothing_is_opened_unless_asked(host):
    boards = Boards(host)
    assert host.json()["chips"][1]["telemetry"]["state"] == "unavailable"
    assert f"tt-umd {RELEASES[-1]}" in host.ttmem("doctor").stdout
    assert boards.starts() == []


def test_an_ethernet_timeout_keeps_the_last_values_and_is_retried_after_15_seconds(host):
    boards = Boards(host, 2)
    watch = Watch(host, "--remote")
    watch.until_telemetry(2, **READING)
    watch.until_telemetry(3, **READING)

    began = time.monotonic()
    boards.fault("busy").touch()
    boards.devices[0].set(temp1_input=50000)
    watch.until_telemetry(0, temperature_celsius=50, state="ok")
    busy = watch.until_telemetry(2, state="eth_busy")["chips"][2]["telemetry"]
    boards.fault("busy").unlink()
    assert busy["temperature_celsius"] == 42.5 and busy["age_seconds"] >= 5
    beat = watch.until_telemetry(3, **READING)["chips"][3]["telemetry"]["heartbeat"]
    watch.until(lambda status: status["chips"][3]["telemetry"]["heartbeat"] != beat)

    assert watch.until_telemetry(2, **READING)["notices"] == []
    (first, _), (_, restarted) = boards.starts()
    assert restarted - began >= 5 + 15 and has_ended(first)
    assert len(boards.starts(1)) == 1


def test_a_board_that_is_busy_at_discovery_hides_no_other(host):
    Boards(host, 2).fault("busy").touch()
    rows = {line.split()[1]: line for line in host.ttmem("--remote").stdout.splitlines() if "n300" in line}
    assert "ETH busy" in rows["36190302bR"] and "42°C" in rows["36190302cR"]


def test_a_dead_remote_chip_is_not_shown_as_cold(host):
    boards = Boards(host)
    watch = Watch(host, "--remote")
    watch.until_telemetry(1, **READING)
    boards.fault("dead").touch()
    watch.until_telemetry(1, **READING | {"state": "stale"})


def test_a_helper_that_hangs_is_killed_and_a_partial_reply_is_dropped(host):
    boards = Boards(host, 2)
    faults = [boards.fault("hang"), boards.fault("sigbus", 1)]
    for fault in faults:
        fault.touch()
    watch = Watch(host, "--remote")
    status = watch.until(lambda status: any("ended without a reply" in text for text in status["notices"]))
    assert status["chips"][3]["telemetry"]["temperature_celsius"] is None
    faults[1].unlink()
    status = watch.until(lambda status: any("was killed" in text for text in status["notices"]))
    assert status["chips"][2]["telemetry"]["state"] == "stale"
    faults[0].unlink()
    until(lambda: has_ended(boards.starts()[0][0]))
    watch.until_telemetry(3, **READING)
    watch.until_telemetry(2, **READING)


def test_the_helper_is_no_holder_and_lets_go_of_a_board_that_leaves(host):
    boards = Boards(host)
    watch = Watch(host, "--remote")
    watch.until_telemetry(1, **READING)
    ((helper, _),) = boards.starts()
    boards.devices[0].hold(helper, helper, os.getpid())
    for status in (watch.until(lambda status: status["processes"]), host.json()):
        assert [process["pid"] for process in status["processes"]] == [os.getpid()]

    boards.devices[0].unplug()
    watch.until_telemetry(1, state="offline", temperature_celsius=42.5)
    until(lambda: has_ended(helper))
    boards.devices[0].plug()
    watch.until_telemetry(1, **READING)


@pytest.mark.parametrize("python", [sys.executable, "/no/such/python"], ids=["no tt-umd", "no python"])
def test_without_umd_one_line_names_the_remedy(host, python):
    Driver(host.sysroot, "t3000")
    (host.folder / "tt_umd.py").write_text("raise SystemExit('the working folder must not be searched')")
    status = host.json("--remote", env={"TTMEM_UMD_PYTHON": python})
    (notice,) = status["notices"]
    assert f"{python} -m pip install tt-umd" in notice
    assert [chip["telemetry"]["state"] for chip in status["chips"]] == 4 * ["ok"] + 4 * ["unavailable"]


def test_the_daemon_opens_nothing_without_its_flag_and_takes_its_helper_with_it(host):
    boards = Boards(host)
    daemon = Daemon(host)
    assert daemon.status()["chips"][1]["telemetry"]["state"] == "unavailable"
    daemon.stop()
    assert boards.starts() == []
    for how in (signal.SIGTERM, signal.SIGKILL):
        daemon = Daemon(host, "--remote")
        Watch(host).until_telemetry(1, **READING)
        daemon.stop(how)
        until(lambda: has_ended(boards.starts()[-1][0]))


def test_the_daemon_reads_remote_chips_if_configured_and_keeps_their_history(host):
    boards = Boards(host)
    python = host.env.pop("TTMEM_UMD_PYTHON")
    daemon = Daemon(host, config=f'[telemetry]\nremote = true\numd_python = "{python}"')
    Watch(host).until_telemetry(1, **READING)
    until(lambda: "42.5" in str(daemon.get("/api/v1/history?chip=36190302b")))
    assert len(boards.starts()) == 1
