"""What each buffer is, held against what ttnn's Python says of its tensor."""

import csv
import io
import os
import signal
import sys

import pytest
from harness.host import KIB, MIB, ROOT, TTMEM, has_ended, until

SIXTEENTHS = {"bfloat16": 32, "float32": 64, "uint32": 64, "int32": 64, "uint16": 32, "uint8": 16, "int8": 16}
SIXTEENTHS |= {"bfloat8_b": 17, "bfloat4_b": 9}


@pytest.mark.parametrize(("board", "rows", "columns", "seed"), [("n150", 1, 1, 1), ("t3000", 1, 8, 2)])
def test_each_field_is_what_ttnn_says_also_after_a_kill(host, board, rows, columns, seed):
    job = host.start(
        TTMEM,
        "run",
        "--mock",
        board,
        "--",
        sys.executable,
        ROOT / "tests/jobs/tensors.py",
        rows,
        columns,
        seed,
    )
    said = job.hear()
    os.kill(job.pid, signal.SIGKILL)
    os.kill(said["pid"], signal.SIGKILL)
    until(lambda: has_ended(said["pid"]))
    buffers = {(each["kind"], each["address"]): each for each in host.json("buffers", said["pid"])["buffers"]}
    for truth in said["facts"]:
        buffer = buffers[truth["kind"], truth["address"]]
        data = -(-truth["volume"] * SIXTEENTHS[truth["tensor"]["dtype"]] // 16)
        assert (buffer["role"], buffer["op"]) == ("tensor", truth["op"])
        assert buffer["tensor"] == truth["tensor"] | {"data_bytes": data}
    assert len({truth["op"] for truth in said["facts"]}) > 20
    placements = {truth["tensor"]["placement"] for truth in said["facts"] if truth["op"]}
    assert placements == ({None} if columns == 1 else {"replicated", "sharded"})


def test_holders_show_their_tensors_and_a_call_of_several_lines_is_quoted_whole(host):
    report = host.record("""
        import kit, ttnn
        mesh = kit.open_mesh()
        caches = [
            ttnn.empty(  # cache
                (32, 8, 512, 64),  # batch (of users
                ttnn.bfloat16,
                ttnn.TILE_LAYOUT, mesh,
            )
            for _ in range(10)
        ]
    """)
    (holder,) = report["peaks"][0]["holders"]
    assert holder["site"]["source"] == "ttnn.empty((32, 8, 512, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)"
    assert [(each["count"], each["used_bytes"]) for each in holder["tensors"]] == [(10, holder["used_bytes"])]
    assert "10 x [32,8,512,64] bf16" in host.ttmem("report", "run.ttmem").stdout
    rows = list(
        csv.DictReader(io.StringIO(host.ttmem("export", "run.ttmem", "--format", "csv", "-o", "-").stdout))
    )
    assert {(row["shape"], row["dtype"]) for row in rows if row["event"] == "allocate"} == {
        ("[32,8,512,64]", "bfloat16")
    }


TEMPORARIES = """
    import kit, ttnn
    mesh = kit.open_mesh()
    x = ttnn.empty((1, 1, 1000, 1000), ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh)
    y = ttnn.to_layout(x, ttnn.TILE_LAYOUT)
    for _ in range(3):
        y = ttnn.reallocate(y)  # moved
    for _ in range(3):
        ttnn.relu(y)  # dropped
    z = ttnn.tril(y)  # composite
"""


def test_a_temporary_is_what_its_call_does_not_hand_back_also_at_the_peak(host):
    report = host.record(TEMPORARIES)
    at_peak = host.json("buffers", "run.ttmem", "--at", "peak", "--kind", "dram")["buffers"]
    temporaries = [each for each in at_peak if each["role"] == "temporary"]
    assert {each["site"]["line"] for each in temporaries} == {host.line("composite")}
    (holder,) = [each for each in report["peaks"][0]["holders"] if each["role"] == "temporary"]
    assert holder["used_bytes"] == sum(each["used_bytes"] for each in temporaries) >= 2 * MIB

    rows = list(
        csv.DictReader(io.StringIO(host.ttmem("export", "run.ttmem", "--format", "csv", "-o", "-").stdout))
    )
    assert {int(row["line"]) for row in rows if row["role"] == "temporary"} == {host.line("composite")}
    groups = host.json("buffers", "run.ttmem", "--group", "role", "--kind", "dram")["groups"]
    assert {each["name"]: each["highest_bytes"] for each in groups}["temporary"] == holder["used_bytes"]
    ops = host.json("ops", "run.ttmem")["ops"]
    assert max(each["temporary_dram_bytes"] for each in ops) == holder["used_bytes"]
    assert {each["site"]["line"] for each in ops if each["temporary_dram_bytes"]} == {host.line("composite")}


def test_a_cache_that_grows_by_a_copy_is_a_leak_whatever_its_shapes(host):
    host.record("""
        import kit, ttnn
        mesh = kit.open_mesh()
        x = ttnn.empty((32, 32), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        for step in range(1, 400):
            cache = ttnn.empty((32 * step, 1024), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)  # grows
            for _ in range(8):
                ttnn.relu(x)
    """)
    assert [leak["site"]["line"] for leak in host.json("leaks", "run.ttmem")["leaks"]] == [host.line("grows")]


CLASH = """
    import sys, kit, ttnn
    mesh = kit.open_mesh(l1_small_size=16 * kit.KIB)
    where = ttnn.DRAM_MEMORY_CONFIG if "dram" in sys.argv else ttnn.L1_MEMORY_CONFIG
    bias = ttnn.empty((32, 32), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, ttnn.L1_MEMORY_CONFIG)
    skip = ttnn.empty((2048, 8000), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, where)  # skip
    side, l1 = int(sys.argv[1]), ttnn.L1_MEMORY_CONFIG
    x = ttnn.empty((1, side, side, 128), ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh, l1)  # input
    ttnn.conv2d(  # convolution
        input_tensor=x, weight_tensor=ttnn.zeros((128, 128, 3, 3), dtype=ttnn.bfloat16), device=mesh,
        in_channels=128, out_channels=128, batch_size=1, input_height=side, input_width=side,
        kernel_size=(3, 3), padding=(1, 1),
        conv_config=ttnn.Conv2dConfig(shard_layout=ttnn.TensorMemoryLayout.HEIGHT_SHARDED),
    )
"""


def test_the_blocker_of_a_clash_is_the_jobs_tensor_and_moving_it_is_a_cure(host):
    (failure,) = host.record(CLASH, 160, status=1)["failures"]
    assert [each["site"]["line"] for each in failure["blockers"]] == [host.line("skip")]
    own = {(each["role"], each["site"]["line"]) for each in failure["own"]}
    assert own == {("temporary", host.line("convolution")), ("tensor", host.line("input"))}
    assert not failure["op_needs_too_much"] and "(input)" in host.ttmem("why", "run.ttmem").stdout
    assert not host.record(CLASH, 160, "dram")["failures"]


@pytest.mark.parametrize(("side", "verdict"), [(208, "l1_clash"), (272, "program_too_large")])
def test_where_no_tensor_of_the_job_is_a_cure_the_op_needs_too_much(host, side, verdict):
    (failure,) = host.record(CLASH, side, "dram", status=1)["failures"]
    assert failure["verdict"] == verdict
    assert failure["op_needs_too_much"] and not failure["blockers"]
    assert "The op itself needs too much" in host.ttmem("why", "run.ttmem").stdout


PADDED = """
    import sys, kit, ttnn
    mesh = kit.open_mesh()
    shape, layout = eval(sys.argv[1]), getattr(ttnn, sys.argv[2])
    kept = [ttnn.empty(shape, ttnn.float32, layout, mesh) for _ in range(int(sys.argv[3]))]
"""


def test_tile_padding_is_named_with_its_dimensions(host):
    (failure,) = host.record(PADDED, (1280 * KIB, 1, 2), "TILE_LAYOUT", 3, status=1)["failures"]
    assert (failure["tensor"]["data_bytes"], failure["requested_bytes"]) == (10 * MIB, 5120 * MIB)
    assert failure["needed_bytes"] == failure["requested_bytes_per_bank"] * failure["banks"]
    refused, held = (each["text"] for each in failure["advice"])
    assert "10.0 MiB of data and 4.99 GiB of tile padding" in refused and "Each of the 2" in held
    assert "dimension -2 from 1 to 32 and dimension -1 from 2 to 32" in refused
    assert "5.00 GiB in all" in host.ttmem("why", "run.ttmem").stdout
    assert not host.record(PADDED, (2560, KIB), "TILE_LAYOUT", 3)["failures"]


def test_row_padding_is_what_the_allocator_adds(host):
    (failure,) = host.record(PADDED, (420_000_000, 1), "ROW_MAJOR_LAYOUT", 1, status=1)["failures"]
    (advice,) = failure["advice"]
    assert (
        advice["bytes_per_bank"] * failure["banks"]
        == failure["needed_bytes"] - failure["tensor"]["data_bytes"]
    )
    assert "rows of 4 B" in advice["text"]


@pytest.mark.parametrize(("shape", "count"), [((32, 32), 0), ((32 * KIB - 1, 32 * KIB), 3)])
def test_rounding_that_is_the_allocators_or_tiny_gets_no_advice(host, shape, count):
    source = PADDED + "    kept += [ttnn.empty(shape, ttnn.float32, layout, mesh) for _ in range(2)]\n"
    source += "    more = [ttnn.empty((1 << 15, 1 << 15), ttnn.float32, layout, mesh) for _ in range(3)]\n"
    (failure,) = host.record(source, shape, "TILE_LAYOUT", count, status=1)["failures"]
    assert failure["verdict"] == "full" and not failure["advice"]


def test_a_diff_shows_other_shapes_and_dtypes_and_on_request_the_rest(host):
    source = """
        import sys, kit, ttnn
        mesh = kit.open_mesh()
        same = ttnn.empty((64, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)  # same
        cache = ttnn.empty(eval(sys.argv[1]), getattr(ttnn, sys.argv[2]), ttnn.TILE_LAYOUT, mesh)  # changes
    """
    host.record(source, (1024, 2048), "bfloat16")
    (host.folder / "run.ttmem").rename(host.folder / "old.ttmem")
    host.record(source, (1024, 1024), "float32")
    text = host.ttmem("diff", "old.ttmem", "run.ttmem").stdout
    assert "[1024,2048] bf16" in text and "[1024,1024] f32" in text and "[64,64]" not in text
    sites = host.json("diff", "old.ttmem", "run.ttmem", "--all")["peaks"][0]["sites"]
    changed = [(each["site"]["line"], each["tensors_changed"]) for each in sites]
    assert changed == [(host.line("changes"), True), (host.line("same"), False)]
    assert "[64,64] bf16" in host.ttmem("diff", "old.ttmem", "run.ttmem", "--all").stdout


def test_the_sizes_of_kernels_that_the_stand_in_compiled_are_unknown(host):
    report = host.record(TEMPORARIES)
    assert report["kernels"] and {each["bytes"] for each in report["kernels"]} == {None}
    assert report["chips"][0]["kernels"]["application_bytes"] is None
    assert "a stand-in compiled them" in host.ttmem("report", "run.ttmem").stdout
