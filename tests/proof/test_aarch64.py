"""The ledger and the tracker, cross-compiled for AArch64.

An emulator keeps the host's order of memory, so it cannot test the barriers. spec/ring.pml shows that they
suffice, and this that the compiler emits them."""

import json
import re

import pytest
from harness.host import ROOT
from harness.standin import LOCAL

pytestmark = [pytest.mark.full, pytest.mark.timeout(0)]

SOURCE = ROOT / "src"
COMPILER = "aarch64-linux-gnu-g++"
EMULATOR = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
WRITER = ["src/ledger/write/*.cpp", "src/family/*.cpp", "src/base/command_line.cpp"]


def compile_all(host, *patterns):
    flags = ["-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra", "-Werror"]
    flags += ["-Wno-missing-field-initializers", "-Wno-restrict", "-DFMT_HEADER_ONLY"]
    objects = {}
    for source in (path.relative_to(ROOT) for pattern in patterns for path in ROOT.glob(pattern)):
        if source.stem.endswith(("_test", "_fuzz")):
            continue
        objects[str(source)] = host.folder / f"{str(source).replace('/', '-')}.o"
        command = ["ccache", COMPILER, *flags, "-Isrc", "-Iinclude", "-c", source, "-o", objects[str(source)]]
        host.execute(*command, cwd=ROOT)
    return objects


def barriers(host, file, function):
    """The ordering instructions of the one function whose name holds this."""
    listing = host.execute("aarch64-linux-gnu-objdump", "--disassemble", "--demangle", file).stdout
    (body,) = [part for part in listing.split("\n\n") if re.match(rf"\w+ <[^\n]*{function}\([^\n[]*>:", part)]
    return " ".join(re.findall(r"\t(stlr|dmb\t\w+)", body)).replace("\t", " ")


def test_the_compiler_emits_the_barriers(host):
    shard, view = compile_all(host, "src/ledger/write/shard.cpp", "src/ledger/read/view.cpp").values()
    for function in ("Ring::NextBlock", "Shard::Allocate", "Shard::Free", "Shard::Note"):
        assert "stlr dmb ish" in barriers(host, shard, function), function
    assert "dmb ishld" in barriers(host, view, "View::ReadBytes")


def test_a_writer_stopped_or_killed_anywhere_is_read_exactly(host):
    ledger = [
        *WRITER,
        "src/ledger/read/*.cpp",
        "src/base/error.cpp",
        "src/base/files.cpp",
        "src/base/text.cpp",
    ]
    objects = compile_all(host, *ledger, "tests/proof/ledger_kills.cpp")
    host.execute(COMPILER, *objects.values(), "-o", "kills")
    score = json.loads(host.execute(*EMULATOR, "./kills", host.ledgers, 1, 100).stdout)
    assert 0 < score["kills"] < score["signals"]


def test_a_job_is_tracked_and_read_on_this_machine(host):
    tracker = compile_all(host, *WRITER, "src/tracker/**/*.cpp")
    exports = f"-Wl,-z,defs,--version-script={SOURCE}/tracker/exports.map"
    host.execute(COMPILER, "-shared", "-static-libstdc++", exports, *tracker.values(), "-o", "tracker.so")
    runtime, job = compile_all(host, "tests/standin/runtime.cpp", "tests/standin/job.cpp").values()
    host.execute(COMPILER, "-shared", runtime, "-o", "libtt_metal.so")
    host.execute(COMPILER, job, "-L.", "-ltt_metal", "-Wl,-rpath,$ORIGIN", "-o", "job")

    process = host.start(*EMULATOR, "-E", "LD_PRELOAD=./tracker.so", "./job", f"open {LOCAL}", "threads 50")
    process.hear(), process.hear()
    (chip,) = host.json("status")["chips"]
    assert (chip["id"], chip["memory"]["dram"]["used_bytes"]) == (LOCAL, 50 * 32 * 12)
    assert chip["kernels"]["application_bytes"] == 50 * 64
    assert [failure["count"] for failure in host.json("why", process.pid)["failures"]] == [50] * 3
