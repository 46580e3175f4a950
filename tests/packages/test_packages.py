"""The wheel, the .deb and `cmake --install`, each used from outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness.host import BUILD, MIB, ROOT
from harness.pythons import CACHE, find_python
from harness.wheel import make_environment, pack

BASE_LIBRARIES = ("libc.", "libm.", "libresolv.", "libstdc++.", "libgcc_s.")
UBUNTU_22, DEBIAN_12 = ("6.2.5", "0.13.0"), ("7.2.1", "1.0.0")  # Their pytest and pluggy.


def check_tracks_a_job(host, *ttmem):
    shutil.copy(ROOT / "examples/fragmentation.py", host.folder)
    job = "--", sys.executable, "fragmentation.py"
    host.execute(*ttmem, "run", "--mock", "n150", "--json", "run.json", "-o", "run.ttmem", *job, status=1)
    (failure,) = json.loads((host.folder / "run.json").read_text())["failures"]
    assert (failure["verdict"], failure["largest_free_bytes_per_bank"]) == ("fragmented", 88399808)
    assert "<script" in host.execute(*ttmem, "export", "run.ttmem", "--format", "html", "-o", "-").stdout
    link = urlsplit(host.start(*ttmem, "web", "run.ttmem", "--listen", "127.0.0.1:0").stdout.readline())
    with closing(HTTPConnection(link.netloc)) as dashboard:
        dashboard.request("GET", "/")
        assert b"<script" in dashboard.getresponse().read()


def test_wheel(host, installed):
    check_tracks_a_job(host, installed / "ttmem")
    assert host.execute(installed / "ttmem", "--version").stdout == host.ttmem("--version").stdout


def test_wheel_has_the_tag_that_auditwheel_finds(wheel):
    shown = subprocess.check_output(["uv", "tool", "run", "auditwheel==6.8.2", "show", "--json", wheel])
    tag = json.loads(shown)["overall_tag"]
    assert tag.startswith("manylinux_2_") and wheel.name.endswith(f"-py3-none-{tag}.whl")
    with zipfile.ZipFile(wheel) as archive:
        (metadata,) = [archive.read(name).decode() for name in archive.namelist() if name.endswith("/WHEEL")]
    assert re.findall("Tag: (.*)", metadata) == [f"py3-none-{tag}"]


def test_every_part_has_the_latest_version_of_the_changelog(host, installed):
    version = re.search(r"^## ([\d.]+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    program = "import importlib.metadata as m, ttmem; print(ttmem.__version__, m.version('ttmem'))"
    assert host.execute(installed / "python", "-c", program).stdout.split() == [version, version]
    assert host.ttmem("--version").stdout == f"ttmem {version}\n"


def test_wheel_brings_its_libraries(host, installed):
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
    "version", ["3.10", *(pytest.param(v, marks=pytest.mark.full) for v in ("3.11", "3.13", "3.14", "3.14t"))]
)
def test_wheel_on_other_pythons(host, wheel, version):
    programs = make_environment(host.folder / "an environment", wheel, python=find_python(version))
    program = "import sys; ttmem = sys.modules['ttmem']; print(ttmem.is_enabled(), ttmem.status()['schema'])"
    result = host.execute(programs / "python", "-c", program, env={"TT_TRACK_ALLOCATIONS": "1"})
    assert (result.stdout, result.stderr) == ("True 1\n", "")


def check_plugin(host, *pytest_command, env=None):
    """Returns pytest's output."""
    source = """
        import ctypes, pytest

        @pytest.mark.no_device_leaks
        def test_leaks():
            ctypes.CDLL(None).ttmem_report_allocation(0, ctypes.c_uint64(2048), 0, ctypes.c_uint64(1))

        def test_plain():
            pass
    """
    host.script(source, "test_model.py")
    command = *pytest_command, "test_model.py"
    untracked = host.execute(*command, env=env, status=1).stdout
    assert "use --ttmem" in untracked and "1 failed, 1 passed" in untracked
    output = host.execute(*command, "--ttmem", env=env, status=1).stdout
    assert "2.00 KiB of DRAM was left behind" in output and "peak device memory" in output
    assert "1 failed, 1 passed in" in output  # And no warning.
    return output


@pytest.mark.parametrize(
    ("version", "pluggy"), [UBUNTU_22, DEBIAN_12, pytest.param("8.0.0", "1.4.0", marks=pytest.mark.full)]
)
def test_plugin_on_an_older_pytest(host, wheel, version, pluggy):
    # Python 3.12 has warnings of its own for the older one.
    requirements = wheel, f"pytest=={version}", f"pluggy=={pluggy}"
    programs = make_environment(host.folder / "environment", *requirements, python=find_python("3.10"))
    output = check_plugin(host, programs / "pytest")
    assert f"pytest-{version}" in output and f"pluggy-{pluggy}" in output


@pytest.mark.full
def test_remote_extra_resolves_beside_tt_smi(wheel):
    wanted = f"ttmem[remote] @ {wheel.as_uri()}\ntt-smi==6.8.0\n"
    resolved = subprocess.check_output(["uv", "pip", "compile", "--quiet", "-"], input=wanted, text=True)
    assert "tt-umd==0.9.12" in resolved


def path_with_old_node(host):
    (host.folder / "old").mkdir()
    host.script('#!/bin/sh\n[ "$1" = --version ] && echo v12.22.9', "old/node").chmod(0o755)
    return f"{host.folder / 'old'}:{host.env['PATH']}"


def test_a_build_says_that_node_is_too_old(host):
    env = {"PATH": path_with_old_node(host)}
    result = host.execute("cmake", "-S", ROOT, "-B", "out", "-G", "Ninja", env=env, status=1)
    assert "Node 18.18 or later" in " ".join(result.stderr.split())


def test_dev_gets_a_node_that_is_new_enough(host):
    (host.folder / "own-cache/uv/bin").mkdir(parents=True)
    host.execute("uv", "venv", "--quiet", "--allow-existing", "--python", sys.executable, "own-cache/uv")
    (host.folder / "own-cache/uv/bin/uv").symlink_to(shutil.which("uv"))
    env = {"PATH": path_with_old_node(host), "TTMEM_CACHE": str(host.folder / "own-cache")} | uv_cache()
    script = 'source tools/setup.sh; need_node; cd web; npm --version; node build.js "$0"'
    host.execute("bash", "-ec", script, host.folder / "assets.cpp", env=env, cwd=ROOT)
    assert (host.folder / "assets.cpp").read_bytes() == (BUILD / "web/assets.cpp").read_bytes()


def uv_cache():
    return {"UV_CACHE_DIR": subprocess.check_output(["uv", "cache", "dir"], text=True).strip()}


def test_sdist_has_the_sources_and_nothing_that_was_built(host):
    host.execute("uv", "build", "--sdist", "--out-dir", "dist", ROOT, env=uv_cache())
    (sdist,) = host.folder.glob("dist/*.tar.gz")
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    listing = "git", "-C", ROOT, "ls-files", "--cached", "--others", "--exclude-standard"
    assert packed == {"PKG-INFO", *host.execute(*listing).stdout.splitlines()}


def clone(host):
    """A clone of the last commit, and variables that give its builds our ccache and Ubuntu 22.04's Node."""
    host.execute("git", "clone", "--quiet", ROOT, "clone")
    (host.folder / "own-cache").mkdir()
    (host.folder / "own-cache/ccache").symlink_to(CACHE / "ccache")
    del host.env["LC_ALL"]  # The cache tells locales apart.
    werror = re.search(r"TTMEM_WERROR:BOOL=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    return host.folder / "clone", {
        "PATH": path_with_old_node(host),
        "TTMEM_CACHE": str(host.folder / "own-cache"),
        "CCACHE_DIR": str(CACHE / "ccache"),
        "CCACHE_BASEDIR": str(host.folder),
        "CC": "cc",  # Left to itself, a wheel's build calls the compilers by other names.
        "CXX": "c++",
        "TMPDIR": str(host.folder),
        "CMAKE_ARGS": f"-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DTTMEM_WERROR={werror}",
    }


@pytest.mark.full
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("source", ["folder", "git", "sdist"])
def test_pip_builds_from_source(host, source):
    folder, env = clone(host)
    host.execute("uv", "venv", "--seed", "--python", sys.executable, "environment")
    wanted = folder if source == "folder" else f"git+{folder.as_uri()}"
    if source == "sdist":
        wanted = folder / host.execute(folder / "dev", "sdist", env=env).stdout.splitlines()[-1]
    # The cache knows a source by its path from the build's folder.
    host.execute("environment/bin/pip", "install", wanted, env=env | {"SKBUILD_BUILD_DIR": "build"})
    shutil.rmtree(folder)
    check_tracks_a_job(host, "environment/bin/ttmem")


@pytest.mark.full
@pytest.mark.timeout(3600)
def test_dev_makes_both_packages(host):
    folder, env = clone(host)
    wheel, deb = (
        folder / host.execute(folder / "dev", kind, env=env).stdout.splitlines()[-1]
        for kind in ("wheel", "deb")
    )
    programs = make_environment(host.folder / "environment", wheel)
    host.execute("dpkg-deb", "--extract", deb, "extracted")
    shutil.rmtree(folder)
    check_tracks_a_job(host, programs / "ttmem")
    check_tracks_a_job(host, "extracted/usr/bin/ttmem")


def test_a_build_names_the_package_that_it_lacks(host):
    env = {"CMAKE_ARGS": "-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON"} | uv_cache()
    result = host.execute("uv", "build", "--wheel", "--out-dir", "dist", ROOT, env=env, status=None)
    assert result.returncode != 0
    assert "sudo apt-get install libcli11-dev" in " ".join(result.stderr.split())


def test_dev_stops_where_it_cannot_get_python(host):
    (host.folder / "tools/packages").mkdir(parents=True)
    (host.folder / "tools/packages/build.txt").touch()
    for name in "dev", "tools/setup.sh", "tools/lint.sh":
        shutil.copy(ROOT / name, host.folder / name)
    host.script("#!/bin/sh\necho no Python >&2; exit 1", "tools/find-python").chmod(0o755)
    cache = host.folder / "own-cache"
    (cache / "uv/bin").mkdir(parents=True)
    (cache / "uv/bin/uv").symlink_to(shutil.which("uv"))
    result = host.execute("./dev", "demo", env={"TTMEM_CACHE": str(cache)}, status=1)
    assert result.stderr == "no Python\n"
    assert not (cache / "venv").exists()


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
        libraries = host.execute("pkg-config", "--variable=libdir", package, env=search).stdout.strip()
        host.execute("cc", "-std=c99", source, *flags, f"-Wl,-rpath,{libraries}", "-o", f"out/{package}")
    for program, peak in ("out/report", 4 * MIB), ("out/ttmem", 80 * MIB):
        host.execute(prefix / "bin/ttmem", "run", "--json", "run.json", "--", program)
        (chip,) = json.loads((host.folder / "run.json").read_text())["chips"]
        assert chip["memory"]["dram"]["peak_bytes"] == peak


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


def test_deb(host):
    deb = pack("deb", host.folder)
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
    version, pluggy = DEBIAN_12
    packages = host.folder / "packages"
    install = "uv", "pip", "install", "--quiet", "--python", "/usr/bin/python3", "--target", packages
    subprocess.run([*install, f"pytest=={version}", f"pluggy=={pluggy}"], check=True)
    check_plugin(host, *inside, "/usr/bin/python3", "-m", "pytest", env={"PYTHONPATH": str(packages)})

    host.execute(*inside, "dpkg", "--remove", "ttmem")
    host.execute(*inside, "test", "-f", "/etc/ttmem/ttmem.toml", "-a", "!", "-e", "/usr/bin/ttmem")
    host.execute(*inside, "dpkg", "--purge", "ttmem")
    host.execute(*inside, "test", "!", "-e", "/etc/ttmem")
