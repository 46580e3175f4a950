"""Other Pythons and other releases of ttnn and tt-umd, kept under $TTMEM_CACHE between runs."""

import contextlib
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from harness.host import ROOT

CACHE = Path(os.environ.get("TTMEM_CACHE", Path.home() / ".cache/ttmem"))


@contextlib.contextmanager
def _locked(name):
    """Keeps parallel workers from installing one thing twice."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(*command):
    path = os.pathsep.join([os.environ["PATH"], str(CACHE / "uv/bin")])
    env = os.environ | {"TTMEM_CACHE": str(CACHE), "PATH": path}
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def find_python(version):
    with _locked(f"python{version}"):
        return _run(ROOT / "tools/find-python", version)


def python_with_ttnn(release, version):
    return _python_with(f"ttnn=={release}", version, CACHE / "releases" / f"{release}-{version}")


def python_with_umd(release):
    return _python_with(f"tt-umd=={release}", "3.12", CACHE / f"tt-umd-{release}-3.12")


def python_with_jax():
    return _python_with("jax-tt-plugin==0.1.3", "3.12", CACHE / "jax-tt-plugin-0.1.3-3.12")


def python_with_resnet(release):
    """With tt-symbiote, which runs Hugging Face's models on ttnn. None without micromamba, for torch."""
    folder = CACHE / f"resnet-{release}"
    python, done = folder / "bin/python", folder / "complete"
    with _locked(folder.name):
        if not done.exists() and shutil.which("micromamba"):
            shutil.rmtree(folder, ignore_errors=True)
            conda = "python=3.12", "pytorch-cpu=2.7", "torchvision", "numpy<2"
            _run("micromamba", "create", "--quiet", "--yes", "--prefix", folder, "-c", "conda-forge", *conda)
            install = "uv", "pip", "install", "--quiet", "--python", python
            _run(*install, f"ttnn=={release}", "transformers==5.9.0", "numpy<2")
            _run(*install, "--no-deps", "tt-symbiote==0.1.3")  # It would downgrade ttnn.
            done.touch()
    return python if done.exists() else None


def _python_with(requirement, version, folder):
    python, done = folder / "bin/python", folder / "complete"
    with _locked(folder.name):
        if not (done.exists() and python.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            _run("uv", "venv", "--quiet", "--python", find_python(version), folder)
            _run("uv", "pip", "install", "--quiet", "--python", python, requirement)
            done.touch()
    return python
