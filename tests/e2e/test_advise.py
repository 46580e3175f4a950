"""Each piece of advice is followed, on the real runtime, and must give the very peak that it promised."""

import random
import sys
import textwrap

import pytest
from harness.host import MIB, ROOT, TTMEM
from harness.schema import conform

PRELUDE = """\
import kit, ttnn
mesh = kit.open_mesh({})
def make(*shape, dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, memory=ttnn.DRAM_MEMORY_CONFIG):
    return ttnn.empty(shape, dtype, layout, mesh, memory)
L1 = ttnn.L1_MEMORY_CONFIG
"""


def advise(host, *flags, **options):
    return conform(host.json("advise", "run.ttmem", *flags, **options), "Savings")


def record(host, body, opening="", **options):
    return host.record(PRELUDE.format(opening) + textwrap.dedent(body), **options)


def peak(report, kind="dram"):
    return next(each["peak_bytes"] for each in report["peaks"] if each["kind"] == kind)


def of_type(host, name, kind="dram"):
    return [each for each in advise(host)["advice"] if (each["type"], each["kind"]) == (name, kind)]


def rerun(host, *edits, **options):
    """Runs job.py again with these pairs of old and new text."""
    source = (host.folder / "job.py").read_text()
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return host.record(source, **options)


def test_a_tensor_kept_after_its_last_use(host):
    before = record(
        host,
        """
        def layer(x, w):
            hidden = ttnn.linear(x, w)  # made
            y = ttnn.add(ttnn.relu(hidden), x)  # last
            wide = ttnn.concat([y, y, y, y], dim=0)
            return wide[:1024, :]
        weights = [make(1024, 1024) for _ in range(3)]
        x = make(1024, 1024)
        for _ in range(3):
            for w in weights:
                x = layer(x, w)
        x.cpu()
        """,
    )
    pieces = {each["site"]["line"]: each for each in of_type(host, "late_free")}
    piece = pieces[host.line("made")]
    assert piece["free_after"]["line"] == host.line("last") and piece["count"] == 9
    assert "`hidden`" in piece["text"] and piece["saves_bytes"] > 2 * MIB
    assert piece["text"].endswith("its last use.")
    assert not any("weights" in each["site"]["source"] for each in pieces.values())
    after = rerun(host, "  # last", "; ttnn.deallocate(hidden)")
    assert peak(after) == peak(before) - piece["saves_bytes"]


def test_a_line_that_rebinds_the_name(host):
    before = record(
        host,
        """
        h = make(2048, 2048)
        skip = h
        h = ttnn.gelu(h)  # last
        ttnn.concat([h, h], dim=0).cpu()
        """,
    )
    (piece,) = of_type(host, "late_free")
    assert "assigns to `h`, so first keep the old tensor under another name" in piece["text"]
    after = rerun(host, "h = ttnn.gelu(h)", "old = h; h = ttnn.gelu(h); ttnn.deallocate(old)")
    assert peak(after) == peak(before) - piece["saves_bytes"]


def test_nothing_is_freed_in_the_middle_of_a_statement(host):
    record(
        host,
        """
        def block(x, w):
            h = ttnn.relu(x)
            return ttnn.linear(
                ttnn.gelu(h), w  # within
            )
        block(make(2048, 1024), make(1024, 8192)).cpu()
        """,
    )
    assert host.line("within") not in [each["free_after"]["line"] for each in of_type(host, "late_free")]


def test_what_a_loop_reads_to_its_end_is_not_kept_too_long(host):
    record(
        host,
        """
        w, x, outputs = make(2048, 2048), make(32, 2048), []
        for _ in range(4):
            outputs.append(ttnn.linear(x, w))
        big = make(8192, 8192)
        ttnn.concat([*outputs, big[:32, :2048]], dim=0).cpu()
        """,
    )
    assert [each for each in of_type(host, "late_free") if each["saves_bytes"] > MIB] == []


def test_each_run_of_a_loops_only_line_frees_its_own(host):
    before = record(
        host,
        """
        inputs, outputs = [make(1024, 1024) for _ in range(4)], []
        for each in inputs:
            outputs.append(ttnn.relu(each))  # last
        for each in outputs:
            each.cpu()
        """,
    )
    (piece,) = of_type(host, "late_free")
    assert peak(rerun(host, "  # last", "; ttnn.deallocate(each)")) == peak(before) - piece["saves_bytes"]


def test_unused_tensors_and_those_whose_uses_cannot_be_seen(host):
    before = record(
        host,
        """
        x = make(1024, 1024)
        spare = ttnn.zeros((2048, 1024), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)  # spare
        result = ttnn.exp(x)  # result
        by_address = make(1024, 1024); by_address.buffer_address()
        moved = make(1024, 1024)
        only_traced = make(1024, 1024); ttnn.relu(x).cpu()
        trace, output = kit.capture(mesh, lambda: ttnn.relu(only_traced))
        last = make(4096, 4096); last.cpu()
        kit.replay(mesh, trace)
        ttnn.reallocate(moved).cpu()
        """,
        "trace_region_size=1 << 20",
    )
    pieces = {each["site"]["line"]: each for each in of_type(host, "unused")}
    assert set(pieces) == {host.line("spare"), host.line("result")}
    assert all(each["free_after"] is None for each in pieces.values())
    assert not any("only_traced" in each["site"]["source"] for each in of_type(host, "late_free"))
    after = rerun(host, "spare = ", "# ", "result = ", "# ")
    assert peak(after) == peak(before) - sum(each["saves_bytes"] for each in pieces.values())


@pytest.mark.parametrize(
    ("shape", "layout"), [("4096, 1, 2", "ttnn.TILE_LAYOUT"), ("300000, 3", "ttnn.ROW_MAJOR_LAYOUT")]
)
def test_padding(host, shape, layout):
    before = record(host, f"a = make({shape}, layout={layout}); b = make(64, 64)\na.cpu(); b.cpu()")
    (piece,) = of_type(host, "padding")
    after = rerun(host, shape, str(piece["becomes"]["shape"]).strip("[]"))
    assert peak(after) == peak(before) - piece["saves_bytes"] < peak(before) / 4


def test_replicated_dtype_and_all_together(host):
    body = "table = make(1024, 4096, dtype=ttnn.float32)\nfor _ in range(2):\n    table.cpu()"
    before = record(host, body, "1, 8", board="t3000")
    advice = advise(host)
    pieces = {each["type"]: each for each in advice["advice"]}
    assert list(pieces) == ["replicated", "dtype"] and "accuracy" in pieces["dtype"]["text"]
    assert (
        "dimension -1" in pieces["replicated"]["text"] and pieces["dtype"]["becomes"]["dtype"] == "bfloat16"
    )
    sharded = rerun(host, "1024, 4096", "1024, 4096 // 8", board="t3000")
    assert peak(sharded) == peak(before) - pieces["replicated"]["saves_bytes"]
    both = rerun(host, "ttnn.float32", "ttnn.bfloat16", board="t3000")
    assert peak(both) == advice["together"]["peak_bytes"]["dram"]


def test_a_narrower_dtype_for_weights_but_not_for_what_passes(host):
    before = record(
        host,
        """
        w = make(4096, 4096)  # weights
        for _ in range(4):
            ttnn.linear(make(2048, 4096), w).cpu()
        """,
    )
    (piece,) = of_type(host, "dtype")
    assert piece["site"]["line"] == host.line("weights")
    after = rerun(host, "make(4096, 4096)", f"make(4096, 4096, dtype=ttnn.{piece['becomes']['dtype']})")
    assert peak(after) == peak(before) - piece["saves_bytes"]


def test_the_program_cache(host):
    before = record(
        host,
        """
        def warm_up():
            for op in ttnn.relu, ttnn.exp, ttnn.sqrt, ttnn.tanh, ttnn.neg:
                op(make(32, 32)).cpu()
        warm_up()  # warm
        x = make(512, 512)
        ttnn.relu(make(32, 32)).cpu(); x.cpu()
        """,
    )
    (piece,) = of_type(host, "program_cache")
    line = piece["free_after"]["line"]
    assert line == host.line("warm") and piece["saves_bytes"] == 4 * 24 * 1024
    assert (
        peak(rerun(host, "  # warm", "; mesh.clear_program_cache()")) == peak(before) - piece["saves_bytes"]
    )


def test_oversized_regions(host):
    body = """
        small = kit.small(mesh, 2048); x = make(32, 32); ttnn.relu(x).cpu(); small.cpu()
        kit.replay(mesh, kit.capture(mesh, lambda: ttnn.relu(x))[0])
    """
    before = record(host, body, "l1_small_size=65536, trace_region_size=64 << 20")
    (small,), (trace,) = of_type(host, "region", "l1_small"), of_type(host, "region", "trace")
    assert small["site"]["function"] == "open_mesh" and f"l1_small_size={small['size']}" in small["text"]
    after = rerun(host, "65536", str(small["size"]), "64 << 20", str(trace["size"]))
    gained = {
        kind: after["chips"][0]["memory"][kind]["capacity_bytes"] - usage["capacity_bytes"]
        for kind, usage in before["chips"][0]["memory"].items()
    }
    assert (gained["l1"], gained["dram"]) == (small["saves_bytes"], trace["saves_bytes"])
    margins = [report["l1_margin"]["bytes_per_core"] for report in (before, after)]
    assert margins[1] - margins[0] == small["l1_margin_gain_bytes_per_core"]
    assert [each for each in advise(host)["advice"] if each["type"] == "region"] == []


def test_l1_and_its_margin(host):
    before = record(
        host,
        """
        a = make(2048, 2048, memory=L1)
        b = ttnn.relu(a, memory_config=ttnn.DRAM_MEMORY_CONFIG)  # last
        c = make(1024, 1024, memory=L1)
        ttnn.softmax(c, dim=-1).cpu(); b.cpu()
        """,
    )
    (piece,) = of_type(host, "late_free", "l1")
    after = rerun(host, "  # last", "; ttnn.deallocate(a)")
    assert peak(after, "l1") == peak(before, "l1") - piece["saves_bytes"]
    gain = after["l1_margin"]["bytes_per_core"] - before["l1_margin"]["bytes_per_core"]
    assert gain == piece["l1_margin_gain_bytes_per_core"] == 128 * 1024


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.full) for n in range(2, 8))])
def test_freeing_all_that_it_says_harms_no_op(host, seed):
    rng = random.Random(seed)
    rows, names = ["t0 = make(512, 512)"], ["t0"]
    for number in range(1, 60):
        a, b = rng.choice(names[-6:]), rng.choice(names)
        forms = f"ttnn.add({a}, {b})", f"ttnn.relu({b})", f"ttnn.matmul({a}, {b})", "make(512, 512)"
        forms += (
            f"ttnn.reshape(ttnn.reshape({a}, (1, 512, 512)), (512, 512))",
            f"ttnn.exp(ttnn.mul({a}, {b}))",
        )
        form = rng.choice(forms)
        rows.append(f"t{number} = {form if 'reshape' not in form else f'ttnn.neg({form})'}")
        names.append(f"t{number}")
        if rng.random() < 0.15:
            rows.append(f"{b}.cpu()")
    rows.append("last = ttnn.concat([t59] * 8, dim=0)\nlast.cpu()")
    before = record(host, "\n".join(rows))

    source, freed = (host.folder / "job.py").read_text().splitlines(), 0
    pieces = [each for each in advise(host)["advice"] if each["free_after"]]
    for piece in pieces:
        if piece["type"] != "program_cache":
            name = piece["site"]["source"].split(" = ")[0]
            source[piece["free_after"]["line"] - 1] += f"; ttnn.deallocate({name})"
            freed += 1
    after = host.record("\n".join(source))
    assert freed > 10 and after["exit_status"] == 0 and peak(after) < peak(before) * 0.8


CYCLE = """
    class Request:
        def __init__(self):
            self.state = ttnn.empty((16384, 16384), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)  # state
            self.on_done = self.finish
        def finish(self):
            pass
    weights = ttnn.empty((16384, 8192), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
    import gc; gc.collect()
    for _ in range(40):
        Request().on_done()
    weights.cpu()
"""


def test_garbage_is_named_and_a_dead_jobs_weights_are_not(host):
    report = record(host, CYCLE, status=1)
    (hint,) = [each for each in report["failures"][0]["advice"] if each["type"] == "garbage"]
    assert hint["text"].startswith(f"23 of these buffers, most from job.py:{host.line('state')}")
    (piece,) = of_type(host, "unused")
    assert (piece["site"]["line"], piece["garbage"], piece["count"]) == (host.line("state"), True, 23)
    assert "did not run to its end" in advise(host)["notices"][0]
    assert "ttmem fit --mock n150 -- " in host.ttmem("why", "run.ttmem").stdout


def test_the_summary_shows_only_a_piece_that_is_worth_it(host):
    def summary(rows):
        job = PRELUDE.format("") + f"a = ttnn.empty(({rows}, 1024), ttnn.uint32, ttnn.TILE_LAYOUT, mesh)\n"
        job += "b = make(8192, 1024, dtype=ttnn.uint32); b.cpu()"
        return host.execute(*host.mock_job(job, flags=["-o", "run.ttmem"])).stderr

    assert "Advice: 4.03 MiB off the DRAM peak (unused)" in summary(1024)
    assert "Advice" not in summary(256) and of_type(host, "unused")


def test_runs_without_events_or_uses(host):
    job = host.mock_job(
        "import kit\nkept = kit.allocator(kit.open_mesh())(8 * kit.MIB)", flags=["-o", "run.ttmem"]
    )
    job[job.index("--") + 1 : job.index("--") + 1] = "env", "TTMEM_USES=0"
    host.execute(*job, env={"PATH": f"{sys.prefix}/bin:{host.env['PATH']}"})
    advice = advise(host)
    assert [each["type"] for each in advice["advice"]] == ["dtype"]
    (notice,) = advice["notices"]
    assert "recorded without uses" in notice
    (line,) = host.ttmem("advise", status=1).stderr.splitlines()
    assert "ttmem run -o" in line


@pytest.mark.parametrize(
    "job",
    [
        "examples/transformer.py --tokens 140",
        "examples/serving.py --late-cache",
        "examples/fragmentation.py",
        "tests/jobs/churn.py 1 1 5",
        pytest.param("tests/jobs/churn.py 1 1 6", marks=pytest.mark.full),
        pytest.param("examples/long_context.py", marks=pytest.mark.full),
    ],
)
def test_the_model_gives_every_recorded_address(host, job):
    script, *arguments = job.split()
    command = "run", "--mock", "n150", "-o", "run.ttmem", "--", sys.executable, ROOT / script, *arguments
    host.execute(TTMEM, *command, status=None)
    advice = advise(host)
    assert advice["replays_exactly"] and advice["peak_bytes"]["dram"] > MIB


def test_uses_are_events(host):
    record(
        host,
        """
        a = ttnn.zeros((64, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh); b = make(64, 64, memory=L1)
        a.is_allocated(), a.shape
        ttnn.add(a, b).cpu()
        b.buffer_address(); a.deallocate()
        """,
    )
    rows = [row.split(",") for row in host.ttmem("export", "run.ttmem", "-f", "csv").stdout.splitlines()]
    assert {len(row) for row in rows if "[" not in ",".join(row)} == {23}
    uses = [(row[2], row[3]) for row in rows if row[2] in ("input", "to_host", "from_host", "expose")]
    assert uses[:4] == [("from_host", "dram"), ("input", "dram"), ("input", "l1"), ("to_host", "dram")]
    assert set(uses[4:]) == {("expose", "l1")}


@pytest.mark.parametrize(
    ("afterwards", "read"),
    [
        ("ttnn.exp(late)  # reads", True),
        ("ttnn.copy_host_to_device_tensor(ones, late); late.cpu()", False),
        ("ttnn.copy_host_to_device_tensor(ones, late); kit.replay(mesh, trace); late.cpu()  # reads", True),
        ("late.buffer_address()", None),
    ],
)
def test_a_hazard_says_whether_the_buffer_was_read_afterwards(host, afterwards, read):
    body = f"""
        x = make(64, 64); ones = ttnn.ones((64, 64), ttnn.bfloat16, ttnn.TILE_LAYOUT)
        step = lambda: ttnn.exp(ttnn.exp(x))
        step()
        trace, output = kit.capture(mesh, step)
        late = make(64, 64); late.cpu()
        kit.replay(mesh, trace)
        {afterwards}
    """
    (hazard,) = record(host, body, "trace_region_size=1 << 20")["hazards"]
    assert hazard["read_afterwards"] is read
    assert not read or hazard["read_at"]["line"] == host.line("reads")


def test_why_checks_its_blockers_by_replay(host):
    body = """
        other = make(6656, 6144, memory=L1)
        x = make(1024, 1024, memory=L1)
        ttnn.softmax(x, dim=-1, memory_config=ttnn.DRAM_MEMORY_CONFIG)
    """
    (failure,) = record(host, body, status=1)["failures"]
    assert failure["blockers_checked"] and len(failure["blockers"]) == 1
    assert host.json("why")["failures"][0]["blockers_checked"] is None
    assert rerun(host, "6144, memory=L1", "6144")["failures"] == []
