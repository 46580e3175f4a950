"""Builds of the whole project with clang and other flags, each in a folder of its own beside build/."""

import fcntl
import os
import subprocess

from harness.host import ROOT


def build_variant(name, flags, target, *options):
    """Builds one target in build-NAME and returns that folder. Tests that run side by side take turns."""
    folder = ROOT / f"build-{name}"
    folder.mkdir(exist_ok=True)
    flags += " -fno-sanitize-recover=all -fno-omit-frame-pointer -gline-tables-only"
    configure = [
        *("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None", *options),
        *("-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++", f"-DCMAKE_CXX_FLAGS=-O1 {flags}"),
    ]
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in (configure, ["ninja", "-C", folder, f"-j{len(os.sched_getaffinity(0))}", target]):
            result = subprocess.run(command, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return folder


# Clang 14's sanitizers crash at random on kernels that randomise addresses widely.
FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")
