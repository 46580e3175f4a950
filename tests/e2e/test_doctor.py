import os
import shutil
import sys

from harness.host import BUILD, TTMEM
from harness.sysfs import Driver


def test_a_sound_host_with_the_real_runtime(host):
    Driver(host.sysroot, "t3000")
    text = host.ttmem("doctor", "--", sys.executable).stdout
    assert "tt-kmd 2.7.0" in text and "4 on PCIe, 4 remote" in text
    assert "buffers, buffers outside a mesh, chip identities, failures, program buffers, kernels" in text
    assert "warning" not in text and "FAILED" not in text


def test_each_fault_comes_with_a_remedy(host):
    driver = Driver(host.sysroot, "t3000", version="2.6.0")
    driver[0].hold(0, os.getpid())
    driver[1].set(temp1_input=65535999)
    text = host.ttmem("doctor", "--python", "/no/python", env={"TTMEM_DIR": "/no/folder"}, status=1).stdout
    lines = text.splitlines()
    for fault, remedy in {
        "wrong pids": "tt-kmd 2.7.0",
        "no exact figures for 1 holder": "ttmem run",
        "another pid namespace": "--pid=host",
        "chip 1 (26190302c) is suspect": "tt-smi -r",
        "cannot use /no/folder": "TTMEM_DIR",
        "no libtt_metal.so": "--python",
        "not running": "ttmem daemon",
    }.items():
        (place,) = [place for place, line in enumerate(lines) if fault in line]
        assert remedy in lines[place + 1]


def test_no_driver_and_no_tracker(host):
    (host.folder / "bin").mkdir()
    alone = shutil.copy(TTMEM, host.folder / "bin")
    text = host.execute(alone, "doctor", status=1).stdout
    assert "modprobe tenstorrent" in text and "install ttmem again" in text


def test_a_runtime_that_cannot_be_hooked(host):
    root = host.folder / "runtime"
    for folder in ("tt_metal", "runtime", "build/lib"):
        (root / folder).mkdir(parents=True)
    shutil.copy(BUILD / "lib/libstandin_n300.so", root / "build/lib/libtt_metal.so")
    text = host.ttmem("doctor", env={"TT_METAL_RUNTIME_ROOT": str(root)}, status=1).stdout
    assert "buffers cannot be tracked: this tt-metal has no FreeListOpt constructor" in text
