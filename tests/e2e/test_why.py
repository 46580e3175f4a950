"""`ttmem why` on the real runtime: each verdict, its line, and the proof that its blockers are right."""

import json
import os
import re
import signal

import pytest
from harness.host import GIB, KIB, MIB, line_of

# attempt() expects its request to fail. It then frees the buffers that the test names, and asks again.
PRELUDE = """
import json, kit, ttnn
from kit import GIB, KIB, MIB

def attempt(request, tensors):
    try:
        request()
    except RuntimeError as error:
        blockers = json.loads(kit.pause(error=str(error).split("backtrace")[0]))
    else:
        raise AssertionError("the request was granted")
    named = [tensor for tensor in tensors if tensor.is_allocated() and tensor.buffer_address() in blockers]
    for tensor in named:
        ttnn.deallocate(tensor)
    if blockers:
        request()
    kit.tell(freed=len(named))

def square(side):
    shape, dram = ttnn.Shape([side, side]), ttnn.DRAM_MEMORY_CONFIG
    return ttnn.allocate_tensor_on_device(shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, dram)
"""

OUT_OF_MEMORY = """
mesh = kit.open_mesh()
alloc = kit.allocator(mesh)
attempt(lambda: alloc(13 * GIB), [])  # too large
caches = [alloc(512 * MIB) for _ in range(23)]  # caches
for cache in caches[::2]:
    ttnn.deallocate(cache)
attempt(lambda: alloc(GIB), caches)  # fragmented
attempt(lambda: alloc(8 * GIB), caches)  # full
ttnn.close_device(mesh)
"""

PROGRAMS = """
mesh = kit.open_mesh(l1_small_size=32 * KIB)
alloc = kit.allocator(mesh)
x = square(1024)
high = alloc(64 * 1300 * KIB, "l1")  # high
low = alloc(64 * 20 * KIB, "l1")  # first low
attempt(lambda: ttnn.add(x, x), [high, low])  # circular
low = alloc(64 * 20 * KIB, "l1")  # second low
attempt(lambda: ttnn.softmax(x), [high, low])  # dataflow
y = square(2048)
config = ttnn.MatmulMultiCoreReuseMultiCastProgramConfig(
    compute_with_storage_grid_size=(2, 2), in0_block_w=8, out_subblock_h=1, out_subblock_w=1,
    per_core_M=32, per_core_N=32, transpose_mcast=False, fused_activation=None)
attempt(lambda: ttnn.matmul(y, y, program_config=config), [])  # oversized
ttnn.close_device(mesh)
"""


class Session:
    def __init__(self, host, source):
        self.host = host
        self.job = host.start(*host.mock_job(PRELUDE + source, flags=["-o", "job.ttmem"]))

    def line(self, mark):
        return line_of(self.host.folder / "job.py", f"# {mark}")

    def next_failure(self, verdict, mark):
        """Checks the next failure, and has the job free its blockers and repeat the request."""
        heard = self.job.hear()
        failure = self.host.json("why", heard["pid"])["failures"][-1]
        assert (failure["verdict"], failure["pid"]) == (verdict, heard["pid"])
        assert failure["site"]["file"].endswith("job.py")
        assert failure["site"]["line"] == self.line(mark)
        assert failure["site"]["source"].endswith(mark)
        self.job.resume(json.dumps([blocker["address"] for blocker in failure["blockers"]]))
        assert self.job.hear()["freed"] == len(failure["blockers"])
        return failure, heard["error"]


def number_after(words, message):
    return int(re.search(rf"{words} (\d+)", message)[1])


def lines(entries):
    return [entry["site"]["line"] for entry in entries]


def figures(failure):
    return [failure[f"{name}_bytes_per_bank"] for name in ("requested", "free", "largest_free")]


def runtime_figures(message):
    return [number_after(words, message) for words in ("needs to store", "free:", "largest free block:")]


def test_out_of_memory_verdicts_and_their_blockers(host):
    session = Session(host, OUT_OF_MEMORY)

    failure, message = session.next_failure("too_large", "too large")
    assert figures(failure) == runtime_figures(message)
    assert failure["short_by_bytes_per_bank"] == figures(failure)[0] - number_after("bank size is", message)
    assert failure["blockers"] == []

    failure, message = session.next_failure("fragmented", "fragmented")
    assert figures(failure) == runtime_figures(message) == [89479168, 580546496, 88399808]
    assert failure["short_by_bytes_per_bank"] == 89479168 - 88399808
    assert lines(failure["blockers"]) == lines(failure["holders"]) == [session.line("caches")]
    assert failure["holders"][0]["count"] == 11
    assert failure["holders"][0]["used_bytes"] == 12 * number_after("allocated:", message)

    failure, message = session.next_failure("full", "full")
    assert figures(failure) == runtime_figures(message)
    assert len(failure["blockers"]) > 1

    assert session.job.finish() == 0
    kept = host.json("why", "job.ttmem")["failures"]
    assert [(each["verdict"], each["survived"]) for each in kept] == [
        ("too_large", True),
        ("fragmented", True),
        ("full", True),
    ]
    latest = host.ttmem("why", "job.ttmem", "-n", 1).stdout
    assert "2 earlier failures" in latest
    assert "(full)" in latest
    assert "(fragmented)" not in latest


def test_program_verdicts_and_their_blockers(host):
    session = Session(host, PROGRAMS)

    failure, message = session.next_failure("l1_clash", "circular")
    assert "circular buffers" in message
    assert (failure["kind"], failure["op"]) == ("l1", "BinaryNgDeviceOperation")
    assert (failure["program_end"], failure["short_by_bytes_per_bank"]) == (118112, 3424)
    assert [blocker["address"] for blocker in failure["blockers"]] == [114688]
    assert lines(failure["blockers"]) == [session.line("first low")]
    (advice,) = failure["advice"]
    assert (advice["type"], advice["bytes_per_bank"]) == ("idle_region", 32 * KIB)

    failure, message = session.next_failure("l1_clash", "dataflow")
    assert "dataflow buffers" in message
    assert failure["op"] == "SoftmaxDeviceOperation"
    assert failure["short_by_bytes_per_bank"] == number_after("ends at", message) - 114688
    assert lines(failure["blockers"]) == [session.line("second low"), session.line("high")]

    failure, message = session.next_failure("program_too_large", "oversized")
    excess = number_after("grow to", message) - number_after("L1 size of", message)
    assert failure["short_by_bytes_per_bank"] == excess
    assert failure["requested_bytes_per_bank"] - failure["capacity_bytes_per_bank"] == excess
    assert failure["blockers"] == failure["advice"] == []
    assert session.job.finish() == 0


def test_run_explains_a_job_that_dies(host):
    source = """
        import kit
        alloc = kit.allocator(kit.open_mesh())
        def load():
            weights = alloc(8 * kit.GIB)  # weights
            alloc(6 * kit.GIB)  # dies
        load()
        """
    told = host.execute(*host.mock_job(source, flags=["-o", "job.ttmem"]), status=1).stderr
    weights, dies = (line_of(host.folder / "job.py", mark) for mark in ("# weights", "# dies"))
    explanation = told[told.index("Failure (full)") :]
    assert f"at job.py:{dies} in load" in explanation
    assert "survived" not in explanation
    assert re.search(r"\|A{40,}a?\.{20,}\|", explanation)
    assert f"job.py:{weights} in load" in explanation[explanation.index("Blockers") :]

    # The exception freed the weights, so only the failure's own copy still has them.
    assert host.json("buffers", "job.ttmem")["buffers"] == []
    assert lines(host.json("buffers", "job.ttmem", "--at", "failure")["buffers"]) == [weights]

    (host.folder / "job.py").unlink()
    (failure,) = host.json("why", "job.ttmem", "--stacks")["failures"]
    assert failure["site"]["source"].endswith("# dies")
    assert [frame["function"] for frame in failure["site"]["stack"]][-2:] == ["load", "<module>"]


def test_latest_failure_of_a_killed_job_that_nobody_watched(host):
    source = """
        import kit
        alloc = kit.allocator(kit.open_mesh())
        weights = alloc(11 * kit.GIB)
        for _ in range(50):
            try:
                alloc(2 * kit.GIB)  # retried
            except RuntimeError:
                pass
        smaller = alloc(64 * kit.MIB)
        kit.pause()
        """
    assert "no failure" in host.ttmem("why", status=1).stderr
    # The job writes its ledger where `ttmem run` does not look.
    elsewhere = host.ledgers / "elsewhere"
    elsewhere.mkdir()
    *run, python, script = host.mock_job(source)
    job = host.start(*run, "env", f"TTMEM_DIR={elsewhere}", python, script)
    pid = job.hear()["pid"]
    os.kill(pid, signal.SIGKILL)
    job.finish()

    line = line_of(script, "# retried")
    script.unlink()
    (failure,) = host.json("why", env={"TTMEM_DIR": str(elsewhere)})["failures"]
    assert (failure["verdict"], failure["pid"], failure["count"], failure["survived"]) == (
        "full",
        pid,
        50,
        True,
    )
    assert (failure["site"]["line"], failure["site"]["source"]) == (line, None)
    assert failure["holders"][0]["used_bytes"] == pytest.approx(11 * GIB, abs=MIB)


def test_a_tensor_that_is_sharded_over_few_cores(host):
    job = """
        import contextlib, kit, ttnn
        mesh = kit.open_mesh()
        def shard(shape, rows):
            cores, shape = ttnn.CoreGrid(y=rows, x=8), ttnn.Shape(shape)
            config = ttnn.create_sharded_memory_config(shape, cores, ttnn.ShardStrategy.HEIGHT)
            return ttnn.allocate_tensor_on_device(shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, config)
        with contextlib.suppress(RuntimeError):
            shard((256, 32768), 1)
        table = shard((2048, 2048), ROWS)  # table
        mask = shard((2048, 2048), 8)
        shard((2048, 4096), 8)
    """
    request, held = host.record(job.replace("ROWS", "1"), status=1)["failures"]
    for failure, spared in (request, 1792 * KIB), (held, 896 * KIB):
        assert [(each["type"], each["bytes_per_bank"]) for each in failure["advice"]] == [
            ("few_cores", spared)
        ]
    assert f"job.py:{host.line('table')} in <module> is sharded over 8 of 64" in held["advice"][0]["text"]
    text = host.ttmem("why", "run.ttmem", "--all").stdout
    assert "a shard is larger than a core's L1" in text and "on each of 8 cores, 16.0 MiB in all" in text
    assert "mask = shard" in text.partition("Blockers")[2]
    assert len(host.record(job.replace("ROWS", "8"))["failures"]) == 1
