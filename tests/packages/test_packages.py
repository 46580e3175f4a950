"""The wheel, the .deb and `cmake --install`, each used from outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness.host import BUILD, MIB, ROOT
from harness.pythons import find_python
from harness.wheel import installed, make_environment, wheel  # noqa: F401

BASE_LIBRARIES = ("libc.", "libm.", "libstdc++.", "libgcc_s.")


def check_tracks_a_job(host, *ttmem):
    shutil.copy(ROOT / "examples/fragmentation.py", host.folder)
    job = "--", sys.executable, "fragmentation.py"
    host.execute(*ttmem, "run", "--mock", "n150", "--json", "run.json", "-o", "run.ttmem", *job, status=1)
    (failure,) = json.loads((host.folder / "run.json").read_text())["failures"]
    assert (failure["verdict"], failure["largest_free_bytes_per_bank"]) == ("fragmented", 88399808)
    assert "<script" in host.execute(*ttmem, "export", "run.ttmem", "--format", "html", "-o", "-").stdout


def test_wheel(host, installed):  # noqa: F811
    check_tracks_a_job(host, installed / "ttmem")
    assert host.execute(installed / "ttmem", "--version").stdout == host.ttmem("--version").stdout


def test_wheel_brings_its_libraries(host, installed):  # noqa: F811
    prefix = installed.parent
    for program in (
        installed / "ttmem",
        prefix / "lib/libtt_alloc_tracker.so",
        *prefix.glob("libexec/ttmem/*"),
    ):
        found = [line.split() for line in host.execute("ldd", program).stdout.splitlines() if "=>" in line]
        assert found
        for name, _, path, *_ in found:
            assert name.startswith(BASE_LIBRARIES) or Path(path).resolve().is_relative_to(prefix.resolve())


@pytest.mark.parametrize(
    "version", ["3.10", *(pytest.param(v, marks=pytest.mark.full) for v in ("3.11", "3.13"))]
)
def test_wheel_on_other_pythons(host, wheel, version):  # noqa: F811
    programs = make_environment(host.folder / "an environment", wheel, find_python(version))
    program = "import sys; ttmem = sys.modules['ttmem']; print(ttmem.is_enabled(), ttmem.status()['schema'])"
    result = host.execute(programs / "python", "-c", program, env={"TT_TRACK_ALLOCATIONS": "1"})
    assert (result.stdout, result.stderr) == ("True 1\n", "")


@pytest.mark.full
def test_remote_extra_resolves_beside_tt_smi(wheel):  # noqa: F811
    wanted = f"ttmem[remote] @ {wheel.as_uri()}\ntt-smi==6.8.0\n"
    resolved = subprocess.check_output(["uv", "pip", "compile", "--quiet", "-"], input=wanted, text=True)
    assert "tt-umd==0.9.12" in resolved


@pytest.mark.full
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("source", ["folder", "git"])
def test_pip_builds_from_source(host, source):
    clone = host.folder / "clone"
    host.execute("git", "clone", "--quiet", ROOT, clone)
    host.execute(sys.executable, "-m", "venv", "environment")
    host.execute("environment/bin/pip", "install", clone if source == "folder" else f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    check_tracks_a_job(host, "environment/bin/ttmem")


def test_outside_project(host):
    prefix = host.folder / "prefix"
    host.execute("cmake", "--install", BUILD, "--prefix", prefix)
    for name in "report.c", "report.cpp", "query.c":
        shutil.copy(ROOT / "examples" / name, host.folder)
    project = """
        cmake_minimum_required(VERSION 3.22)
        project(outside C CXX)
        set(CMAKE_CXX_STANDARD 17)
        find_package(ttmem 0.1 REQUIRED)
        add_executable(report report.cpp)
        target_link_libraries(report ttmem::tracker)
        add_executable(query query.c)
        target_link_libraries(query ttmem::query)
    """
    host.script(project, "CMakeLists.txt")
    host.execute("cmake", "-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    host.execute("cmake", "--build", "out")
    host.execute("out/query")

    for package, source in ("ttmem", "report.c"), ("ttmem-query", "query.c"):
        search = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
        flags = host.execute("pkg-config", "--cflags", "--libs", package, env=search).stdout.split()
        host.execute("cc", "-std=c99", source, *flags, f"-Wl,-rpath,{prefix}/lib", "-o", f"out/{package}")
    for program, peak in ("out/report", 4 * MIB), ("out/ttmem", 80 * MIB):
        host.execute(prefix / "bin/ttmem", "run", "--json", "run.json", "--", program)
        (chip,) = json.loads((host.folder / "run.json").read_text())["chips"]
        assert chip["memory"]["dram"]["peak_bytes"] == peak


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    subprocess.run([ROOT / "tools/pack.sh", "deb", BUILD, folder], check=True)
    (made,) = folder.glob("*.deb")
    return made


# Lays a layer that only this namespace sees over the system's folders, and hides a running systemd.
OVERLAY = """
    mount -t tmpfs none "$1"
    for folder in usr etc var; do
      mkdir "$1/$folder" "$1/$folder.work"
      mount -t overlay -o "lowerdir=/$folder,upperdir=$1/$folder,workdir=$1/$folder.work" none "/$folder"
    done
    mount -t tmpfs none /run
    echo ready
    read -r _
"""


def test_deb(host, deb):
    (host.folder / "layer").mkdir()
    system = host.start("unshare", "--mount", "sh", "-ec", OVERLAY, "sh", host.folder / "layer")
    if system.stdout.readline() != "ready\n":
        pytest.skip(f"the package needs a mount namespace of its own: {system.errors()}")
    inside = "nsenter", f"--mount=/proc/{system.pid}/ns/mnt", f"--wd={host.folder}"

    host.execute(*inside, "dpkg", "--install", deb)
    host.execute(*inside, "getent", "group", "ttmem")
    host.execute(*inside, "systemd-analyze", "verify", "--man=no", "ttmem.service")
    assert host.execute(*inside, "systemctl", "is-enabled", "ttmem.service").stdout == "enabled\n"
    check_tracks_a_job(host, *inside, "/usr/bin/ttmem")
    program = "import ttmem; print(ttmem.is_enabled())"
    tracked = host.execute(*inside, "/usr/bin/python3", "-c", program, env={"TT_TRACK_ALLOCATIONS": "1"})
    assert tracked.stdout == "True\n"

    host.execute(*inside, "dpkg", "--remove", "ttmem")
    host.execute(*inside, "test", "-f", "/etc/ttmem/ttmem.toml", "-a", "!", "-e", "/usr/bin/ttmem")
    host.execute(*inside, "dpkg", "--purge", "ttmem")
    host.execute(*inside, "test", "!", "-e", "/etc/ttmem")
