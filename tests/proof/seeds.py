"""First inputs for the fuzzers that random bytes would not take far: real ones, wherever they can be had."""

import contextlib
import json
import random
import sqlite3
import struct
from pathlib import Path

from harness import legacy
from harness.sysfs import Driver

# It leaves buffers, a program, kernels, and failures of three kinds.
JOB = """
    import json, kit, ttnn
    mesh = kit.open_mesh()
    alloc = kit.allocator(mesh)
    x = alloc(2 * kit.MIB)
    kept = [ttnn.add(x, x), alloc(64 * 1350 * kit.KIB, "l1")]
    errors = []
    for request in (lambda: alloc(13 * kit.GIB), lambda: alloc(32 * kit.MIB, "l1"), lambda: ttnn.softmax(x)):
        try:
            request()
        except RuntimeError as error:
            errors.append(str(error)[:1000])
    kit.tell(errors=errors, descriptor=open(ttnn.cluster.serialize_cluster_descriptor()).read())
"""


def run_real_job(host):
    """Returns what the job told, and leaves job.ttmem."""
    told = json.loads(host.execute(*host.mock_job(JOB, flags=["-o", "job.ttmem"])).stdout.splitlines()[-1])
    assert len(told["errors"]) == 3, told["errors"]
    return told


def from_run_file(host, query):
    run_real_job(host)
    with contextlib.closing(sqlite3.connect(host.folder / "job.ttmem")) as database:
        return [value for (value,) in database.execute(query)]


def job_record(host):
    (record,) = from_run_file(host, "SELECT record FROM jobs")
    job = json.loads(record)
    del job["timeline"]["steps"][:-8]  # Or most numbers would be theirs.
    return [json.dumps(job, separators=(",", ":"))]


def event_block(host):
    return from_run_file(host, "SELECT packed FROM events")


def runtime_text(host):
    told = run_real_job(host)
    names = ["/cache/kernels/reader/1/brisc/brisc.elf", "_ZN4ttnn4prim21MatmulDeviceOperation8validateEv"]
    return [*told["errors"], told["descriptor"], *names]


def driver_files(host):
    device = Driver(host.sysroot, "n300")[0]
    device.hold(41, 41, 42)
    rows = [("OPEN_FD", ""), ("PIN_PAGES", "VA: 0x7f0000 -> IOVA: 0x1000 (size=0x4000)"), ("TLB", "ID: 3")]
    device.set_mappings(
        [(41, "python", *row) for row in [*rows, ("DMA_BUF", "ID: 0 -> PA: 0x1 (size=0x1000)")]]
    )
    return list({path.read_bytes() for path in host.sysroot.rglob("*") if path.is_file()})


def protocol(_):
    """The first byte is the size of the reads."""
    kinds = range(legacy.ALLOC, legacy.DUMP_KERNELS + 1)
    kinds = [kind for kind in kinds if kind not in (legacy.RESPONSE, legacy.DEVICE_RESPONSE)]
    return [
        b"\x10" + b"".join(legacy.frame(size, kind, id=7, size=4096) for kind in [legacy.ALLOC, *kinds])
        for size in legacy.FORMATS
    ]


def reader(_):
    """Four edits that each write one byte, since libFuzzer is slow to lengthen its inputs."""
    return [b"".join(struct.pack("<HBB8x", place, 7, 0) for place in (100, 200, 300, 400))]


def ledger_source(host):
    return reader(host)


def counter_file(_):
    return [
        b"tt_device_7_memory",
        *(struct.pack("<I", version).ljust(8536, b"\1") + b"YDER" for version in (3, 4)),
    ]


def cgroup(_):
    pod = "kubepods-burstable-pod0a1b2c3d_0000_4000_8000_0123456789ab.slice"
    paths = [f"/kubepods.slice/{pod}/cri-containerd-{'c0ffee12' * 8}.scope", "/slurm/uid_1000/job_42/step_0"]
    return [Path("/proc/self/cgroup").read_bytes(), *(f"0::{path}\n" for path in paths)]


def helper_reply(_):
    return ["reading 12345 41.5 12.0 0.795 15.0 500 77 19.6.0", "failed busy the Ethernet core is in use"]


def otlp(_):
    return [f"00-{'0af76519' * 4}-{'b7ad6b71' * 2}-01", b"\x0a\x08\x08\x03\x12\x04full"]


def target(_):
    return ["/api/v1/history?chip=26190302b&since=1h&match=a%20b+c"]


def url(_):
    return ["https://collector.example:4318/v1/metrics?x=1", "http://[::1]:9090"]


def allocator(_):
    """Long lists of edits, which the fuzzer would take minutes to grow."""
    return [random.Random(count).randbytes(6 * count) for count in range(1, 200, 4)]


MAKERS = {
    f"{make.__name__}_fuzz": make
    for make in (
        *(job_record, event_block, runtime_text, driver_files, protocol, counter_file),
        *(allocator, reader, ledger_source, cgroup, helper_reply, otlp, target, url),
    )
}


def plant(name, host, corpus):
    for number, seed in enumerate(MAKERS.get(name, lambda _: [])(host)):
        (corpus / f"seed{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
