"""Packs the build under test as a wheel, and installs it in new environments."""

import fcntl
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from harness.host import BUILD, ROOT


def make_environment(folder, requirement, python=sys.executable):
    """Returns the bin/ of a new environment. One made from our own Python borrows ttnn and pytest."""
    subprocess.run(["uv", "venv", "--quiet", "--python", python, folder], check=True)
    subprocess.run(
        ["uv", "pip", "install", "--quiet", "--no-cache", "--python", folder, requirement], check=True
    )
    if python == sys.executable:
        (packages,) = Path(folder).glob("lib/python*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return Path(folder) / "bin"


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "wheel"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The first of the workers makes it.
        if not any(folder.glob("*.whl")):
            subprocess.run([ROOT / "tools/pack.sh", "wheel", BUILD, folder], check=True)
    (made,) = folder.glob("*.whl")
    return made


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    return make_environment(tmp_path_factory.mktemp("environment"), wheel)
