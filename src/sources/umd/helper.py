"""Reads the telemetry of one n300's remote chip through tt-umd, for as long as that works.

Arguments: ttmem's mark, the chip's unique id in hex, and the seconds between readings. It writes lines of

    reading TIME CELSIUS WATTS VOLTS AMPERES AICLK HEARTBEAT FIRMWARE
    failed missing|busy|offline|other MESSAGE

where TIME is CLOCK_MONOTONIC in nanoseconds and "-" is a missing value. It ends at the first failure: after a
timeout UMD's queue of replies is out of step, and only a new process reads true values again.
"""

import sys

# Python puts the working folder first, and that may be anyone's.
if sys.path[0] == "":
    del sys.path[0]

import os
import signal
import time
from typing import Any

ALL_ONES = 0xFFFFFFFF
TEMPERATURE_TAG, OLD_TEMPERATURE_TAG = 11, 29
# Longer than ttmem's own deadlines. It frees the chip if ttmem has been stopped or killed.
WATCHDOG_SECONDS = 60
# UMD has no error codes, and its texts change between versions.
FRAGMENTS = {
    "busy": ("Timeout waiting for Ethernet", "ETH heartbeat", "ETH core heartbeat"),
    "offline": (
        "SIGBUS",
        "should be reset",
        "is hung",
        "appears hung",
        "MMIO per-op timeout",
        "startup error",
        "Failed to open device",
        "tt_device_open failed",
        "was not discovered",
    ),
}


def discover() -> Any:
    import tt_umd

    tt_umd.logging.set_level(tt_umd.logging.Level.Off)
    options = tt_umd.TopologyDiscoveryOptions()
    options.wait_on_ethernet_link_training = False
    options.use_safe_api = options.low_power = True
    # Failures to start a chip are left to throw: when ignored, they end discovery with no cause.
    for name in (
        "cmfw_mismatch_action",
        "cmfw_unsupported_action",
        "eth_fw_mismatch_action",
        "unexpected_routing_firmware_config",
    ):
        setattr(options, name, tt_umd.TopologyDiscoveryOptions.Action.IGNORE)
    return tt_umd.TopologyDiscovery.discover(options)


def celsius(device: Any, firmware: tuple[int, ...]) -> "float | None":
    words = device.get_firmware_telemetry_reader()
    if firmware < (18, 4) or firmware[0] == 80:
        return float(words.read_entry(OLD_TEMPERATURE_TAG) & 0xFFFF) / 16
    if not words.is_entry_available(TEMPERATURE_TAG):
        return None
    word: int = words.read_entry(TEMPERATURE_TAG)
    # Read as signed, a dead chip's word would pass for 0 degrees.
    signed = word if word == ALL_ONES else word - (word >> 31 << 32)
    return signed / 65536


def read(device: Any) -> str:
    info = device.get_firmware_info_provider()
    version = info.get_firmware_version()
    firmware = (version.major, version.minor, version.patch)
    millivolts = info.get_vcore()
    volts = None if millivolts is None else millivolts / 1000
    values = [
        celsius(device, firmware),
        info.get_tdp(),
        volts,
        info.get_tdc(),
        info.get_aiclk(),
        info.get_heartbeat(),
    ]
    words = ["-" if value is None else str(value) for value in values]
    return " ".join(["reading", str(time.monotonic_ns()), *words, ".".join(map(str, firmware))])


def describe(error: Exception) -> str:
    message = (str(error).strip() or type(error).__name__).splitlines()[0][:300]
    if isinstance(error, ImportError):
        return f"failed missing {message}"
    kind = next(
        (kind for kind, parts in FRAGMENTS.items() if any(part in message for part in parts)), "other"
    )
    return f"failed {kind} {message}"


def main() -> None:
    unique_id, interval = int(sys.argv[2], 16), float(sys.argv[3])
    # UMD logs to standard output, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    signal.alarm(WATCHDOG_SECONDS)
    try:
        cluster, devices = discover()  # A remote device does not own its gateway: `devices` keeps both alive.
        places = {chip_id: place for place, chip_id in cluster.get_chip_unique_ids().items()}
        if places.get(unique_id) not in devices:
            raise LookupError("the chip was not discovered, so its Ethernet link may be down")
        while True:
            print(read(devices[places[unique_id]]), file=replies, flush=True)
            time.sleep(interval)
            signal.alarm(WATCHDOG_SECONDS)
    except Exception as error:
        print(describe(error), file=replies, flush=True)


if __name__ == "__main__":
    main()
