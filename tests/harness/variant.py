"""Builds of the whole project under sanitizers, each in a folder of its own beside build/.

Between them they also cover the two supported compilers that build/ does not use."""

import fcntl
import os
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

from harness.host import ROOT

# These compilers' sanitizers crash at random on kernels that randomise addresses widely.
FIXED_ADDRESSES = ("setarch", "--addr-no-randomize")
# The runtime need not be the first library: a fuzzer's libstdc++ and a preloaded tracker come before it.
ASAN_OPTIONS = "verify_asan_link_order=0:handle_abort=1:detect_stack_use_after_return=1"
THIS_RUN = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid.uuid4().hex


def check_output(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, errors="replace", **options
    )
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr[-20_000:]
    return result.stdout.strip()


@dataclass(frozen=True)
class Variant:
    name: str
    c: str
    cxx: str
    sanitizer_flags: str

    @property
    def flags(self):
        return f"-O0 -g1 {self.sanitizer_flags}"  # Several times quicker to build, and hides no access.

    @property
    def link_flags(self):
        if self.c == "clang":  # A shared runtime lets libraries be linked with no symbol undefined.
            return f"-shared-libsan -Wl,-rpath,{check_output(self.c, '-print-runtime-dir')}"
        # g++ 11's own runtime overlooks pthread_cond_clockwait, and reports races after each timed wait.
        return f"-L{Path(check_output('g++-12', '-print-file-name=libtsan.so')).parent}"

    def build(self):
        """Returns the build's folder. The first test of a run to ask brings it up to date."""
        folder = ROOT / f"build-{self.name}"
        stamp = folder / "built-for"
        with Path(__file__).open() as lock:  # One build at a time, since each writes web/node_modules.
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not stamp.exists() or stamp.read_text() != THIS_RUN:
                check_output("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *self._options())
                jobs = f"-j{len(os.sched_getaffinity(0))}"
                check_output(*FIXED_ADDRESSES, "ninja", "-C", folder, "-k0", jobs)  # It runs ttmem.
                stamp.write_text(THIS_RUN)
        return folder

    def _options(self):
        settings = {
            "CMAKE_BUILD_TYPE": "None",
            "CMAKE_C_COMPILER": self.c,
            "CMAKE_CXX_COMPILER": self.cxx,
            "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
            "TTMEM_TESTS": True,
            "TTMEM_WERROR": True,
            "TTMEM_FUZZERS": "fuzzer" in self.flags,
        }
        settings |= {f"CMAKE_{language}_FLAGS": self.flags for language in ("C", "CXX")}
        settings |= {f"CMAKE_{kind}_LINKER_FLAGS": self.link_flags for kind in ("EXE", "SHARED", "MODULE")}
        return [f"-D{name}={value}" for name, value in settings.items()]


# Outside a fuzzer, the calls that record coverage do nothing.
ADDRESS = Variant(
    "address",
    "clang",
    "clang++",
    "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS",
)
# -Wtsan says that fences are not modelled. Ours order stores for other processes, which it cannot see anyway.
THREAD = Variant("thread", "gcc-11", "g++-11", "-fsanitize=thread -Wno-tsan")
