"""Generates the files that tt-kmd shows in sysfs, hwmon, procfs, debugfs and /dev, under a TTMEM_SYSROOT."""

import os
import shutil

PCIE_COUNTERS = [
    f"{name}{noc}"
    for name in (
        "slv_posted_wr_data_word_received",
        "slv_nonposted_wr_data_word_received",
        "mst_rd_data_word_received",
        "slv_rd_data_word_sent",
        "mst_posted_wr_data_word_sent",
        "mst_nonposted_wr_data_word_sent",
    )
    for noc in (0, 1)
]
BOARD_CODES = {"n150": 0x18, "n300": 0x14, "galaxy-wormhole": 0x35, "p150a": 0x40, "galaxy-blackhole": 0x47}
BOARD_CODES |= {"p100a": 0x43, "p150b": 0x41, "p300a": 0x45, "galaxy-blackhole-cf": 0x202, "unknown": 0x999}


def board_id(card, number):
    return (0x010000061190302B | BOARD_CODES[card] << 36) + number


def write(path, value):
    """Replaces a file at once, as sysfs never shows half a value."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(value)
    draft.replace(path)


class Device:
    """One PCIe chip. It has no tt_heartbeat until a test sets one: a constant one means hung firmware."""

    def __init__(self, root, number, address, card, serial):
        self.root, self.number, self.address, self.card, self.serial = root, number, address, card, serial
        self.pci = root / "sys/devices/pci0000:00" / address
        self.hwmon = self.pci / f"hwmon/hwmon{number + 3}"
        self.folder = self.pci / f"tenstorrent/tenstorrent!{number}"
        self.link = root / f"sys/class/tenstorrent/tenstorrent!{number}"
        self.pids = root / f"proc/driver/tenstorrent/{number}/pids"
        self.node = root / f"dev/tenstorrent/{number}"
        self.asic_id = 0xA51C000000000000 + int(address[5:7], 16)
        self.wormhole = card in ("n150", "n300", "galaxy-wormhole")

    def plug(self, bare=False):
        """`bare` is a chip whose firmware has published nothing yet."""
        self.folder.mkdir(parents=True)
        (self.folder / "device").symlink_to(f"../../../{self.address}")
        pci = {
            "vendor": "0x1e52",
            "device": "0x401e" if self.wormhole else "0xb140",
            "current_link_speed": "16.0 GT/s PCIe" if self.wormhole else "32.0 GT/s PCIe",
            "current_link_width": 16,
        }
        for name, value in pci.items():
            write(self.pci / name, f"{value}\n")
        self.hold()
        write(self.node, self.address[5:7])  # For tests/kmd.
        if not bare:
            self.publish()
        self.link.symlink_to(os.path.relpath(self.folder, self.link.parent))
        return self

    def publish(self):
        self.set(tt_card_type=self.card, tt_asic_id=f"{self.asic_id:016X}", tt_fw_bundle_ver="19.6.0.0")
        self.set(tt_aiclk=500 if self.wormhole else 800, tt_axiclk=900, tt_arcclk=540)
        self.set(**dict.fromkeys(PCIE_COUNTERS, 0))
        self.set(name="wormhole" if self.wormhole else "blackhole", temp1_max=75000, power1_max=85000000)
        self.set(
            power1_input=12000000, in0_input=795, curr1_input=15000, temp1_input=35100 + 1000 * self.number
        )
        if not self.wormhole:
            self.set(fan1_input=2068)
        self.set(tt_serial=f"{self.serial:016X}")

    def path(self, name):
        if name in PCIE_COUNTERS:
            return self.folder / "pcie_perf_counters" / name
        return (self.folder if name.startswith("tt_") else self.hwmon) / name

    def set(self, **values):
        for name, value in values.items():
            write(self.path(name), f"{value}\n")

    def hold(self, *pids):
        """Sets the holders: one line for each open."""
        write(self.pids, "".join(f"{pid}\n" for pid in pids))

    def set_mappings(self, rows):
        """Each row is (pid, name, type, details)."""
        rows = [("PID", "Comm", "Type", "Mapping Details"), ("-" * 8, "-" * 16, "-" * 14, "-" * 15), *rows]
        lines = [f"{pid:<8} {name:<16} {kind:<14} {details}\n" for pid, name, kind, details in rows]
        path = self.root / f"sys/kernel/debug/tenstorrent/{self.number}/mappings"
        write(path, "WARNING: the format may change\n\n" + "".join(lines))

    def unplug(self):
        self.link.unlink()
        self.node.unlink(missing_ok=True)
        shutil.rmtree(self.pci)
        shutil.rmtree(self.pids.parent)


class Driver:
    """Driver(host.sysroot, "t3000"); the systems are n150, n300, t3000, p150 and galaxy."""

    SYSTEMS = {
        None: (None, 0),
        "n150": ("n150", 1),
        "n300": ("n300", 1),
        "t3000": ("n300", 4),
        "p150": ("p150a", 1),
        "galaxy": ("galaxy-wormhole", 32),
    }

    def __init__(self, root, system=None, version="2.7.0"):
        self.root = root
        write(root / "sys/module/tenstorrent/version", f"{version}\n")
        (root / "sys/class/tenstorrent").mkdir(parents=True)
        card, count = self.SYSTEMS[system]
        self.devices = [self.add(number, card) for number in range(count)]

    def __getitem__(self, place):
        return self.devices[place]

    def add(self, number, card, address=None, serial=None, bare=False):
        """The n300 numbered 0 has the chips 26190302b and 36190302b; the next one's ids end in c."""
        if serial is None:
            serial = board_id(card, 0 if card.startswith("galaxy") else number)
        return Device(self.root, number, address or f"0000:{number + 1:02x}:00.0", card, serial).plug(bare)
