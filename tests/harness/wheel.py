"""Packs the build under test as a wheel, and installs it in new environments."""

import fcntl
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from harness.host import BUILD, ROOT


def pack(kind, folder):
    """Makes a "wheel" or a "deb" in `folder`, unless it has one, and returns its path."""
    pattern = {"wheel": "*.whl", "deb": "*.deb"}[kind]
    if not any(folder.glob(pattern)):
        subprocess.run([ROOT / "tools/pack.sh", kind, BUILD, folder], check=True)
    (made,) = folder.glob(pattern)
    return made


def make_environment(folder, *requirements, python=sys.executable):
    """Returns the bin/ of a new environment."""
    subprocess.run(["uv", "venv", "--quiet", "--python", python, folder], check=True)
    if requirements:
        install = "uv", "pip", "install", "--quiet", "--no-cache", "--python", folder
        subprocess.run([*install, *requirements], check=True)
    return Path(folder) / "bin"


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "wheel"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The first of the workers makes it.
        return pack("wheel", folder)


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """The bin/ of an environment with the wheel, which borrows ttnn, pytest and Jupyter from ours."""
    programs = make_environment(tmp_path_factory.mktemp("environment"), wheel)
    (packages,) = programs.parent.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return programs


def with_wheel(host, installed):
    """The variables of a shell in which `ttmem`, `python` and `pytest` are those of that environment."""
    host.script(
        f"#!{installed / 'python'}\nimport pytest\nraise SystemExit(pytest.main())", installed / "pytest"
    ).chmod(0o755)
    return {"PATH": f"{installed}{os.pathsep}{host.env['PATH']}"}


@pytest.fixture
def mock_python(host, installed):
    """Runs Python on a mock n150, without the tracker preloaded: only the package can bring that in."""

    def run(*arguments, env=None, **options):
        python = installed / "python"
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        untracked = ["sh", "-c", 'LD_PRELOAD=${LD_PRELOAD%%:*} exec "$@"', "-"]
        untracked += ["env", "-u", "TTMEM_RUN_ID", "-u", "TT_ALLOC_TRACKING_ENABLED"]
        command = installed / "ttmem", "run", "--mock", "n150", "--", *untracked, *variables, python
        return host.execute(*command, *arguments, **options)

    return run
