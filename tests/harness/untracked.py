"""Mock jobs that have no tracker, and a driver that lists them."""

import sys
from pathlib import Path

import yaml

from harness.host import TTMEM
from harness.sysfs import Driver

# The mock's own repairs stay, and $PRELOAD comes before them.
WITHOUT_TRACKER = """
LD_PRELOAD=$PRELOAD:$(echo "$LD_PRELOAD" | tr ': ' '\n\n' | grep '/shim.so$') exec "$@"
"""
CARDS = {"ubb": "galaxy-wormhole", "p150": "p150a"}


def start_untracked(host, script, *arguments, board="n150", python=sys.executable, prefix=(), env=None):
    """`script` is a path, or the source of one."""
    if isinstance(script, str):
        script = host.script(script, f"job{len(host.children)}.py")
    env = {"TT_METAL_RUNTIME_ROOT": str(runtime_root(python))} | (env or {})
    command = ["sh", "-c", WITHOUT_TRACKER, "sh", *prefix, python, script, *arguments]
    return host.start(TTMEM, "run", "--mock", board, "--", *command, env=env)


def start_jax(host, script, python):
    """The plug-in brings its own runtime and compiler, so only the board is the mock's."""
    prefix = ["env", "-u", "LD_PRELOAD", "-u", "TT_METAL_RUNTIME_ROOT", f"TMPDIR={host.folder}"]
    return start_untracked(host, script, board="p100", python=python, prefix=prefix)


def runtime_root(python):
    """That of this Python, or else of the tests' own."""
    folders = (Path(python).parents[1], Path(sys.prefix))
    return next(root for folder in folders for root in folder.glob("lib/python3.*/site-packages/ttnn"))


class Boards:
    """The driver's files for the boards of these jobs' mocks, as if they were real."""

    def __init__(self, host):
        self.driver = Driver(host.sysroot)
        self.devices = []
        self.ids = {}  # The unique ids of the latest job's chips.

    def add(self, pid):
        """Returns the new devices, which that process holds."""
        entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
        path = dict(entry.split("=", 1) for entry in entries if entry)["TT_METAL_MOCK_CLUSTER_DESC_PATH"]
        cluster = yaml.safe_load(Path(path).read_text())
        local = {chip for entry in cluster["chips_with_mmio"] for chip in entry}
        self.ids = cluster["chip_unique_ids"]
        first = len(self.devices)
        for entries in cluster["boards"]:
            board = {key: value for entry in entries for key, value in entry.items()}
            for chip in sorted(local & set(board["chips"])):
                card = CARDS.get(board["board_type"], board["board_type"])
                serial, unique_id = board["board_id"], cluster["chip_unique_ids"][chip]
                if card == "n300":  # A real one's chips have its revision in their ids.
                    serial = serial & ~(0xF << 32) | (unique_id >> 28 & 0xF) << 32
                device = self.driver.add(len(self.devices), card, serial=serial)
                device.set(tt_asic_id=f"{unique_id:016X}")
                device.hold(pid)
                self.devices.append(device)
        return self.devices[first:]


def figures_of(chip, truth):
    """Those of a chip or a holding that `truth` has."""
    return {kind: {name: chip["memory"][kind][name] for name in truth[kind]} for kind in truth}


def assert_read(status, truth, count):
    assert status["notices"] == []
    (process,) = status["processes"]
    assert (process["source"], process["age_seconds"]) == ("allocator", None)
    for chips in (status["chips"], process["chips"]):
        assert [figures_of(chip, truth) for chip in chips] == count * [truth]
        assert {usage["quality"] for chip in chips for usage in chip["memory"].values()} == {"exact"}
    assert not any(chip["mock"] for chip in status["chips"])
