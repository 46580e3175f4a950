"""One tracker binary on each release of ttnn. This file checks the table in docs/limits.md."""

from typing import NamedTuple

import pytest
from harness.host import MIB, TTMEM, line_of
from harness.oracle import assert_exact, follow_churn
from harness.pythons import python_with_ttnn


class Release(NamedTuple):
    version: str
    python: str
    requested_sizes: bool
    program_buffers: bool  # These two say whether its ops reach the hooks on a mock.
    kernels: bool
    traces: bool = True

    def tells_types(self):
        return self.version >= "0.78"


RELEASES = [
    Release("0.66.0", "3.10", False, True, False, traces=False),
    Release("0.68.0", "3.10", False, False, False, traces=False),
    Release("0.72.0", "3.12", False, True, True),
    Release("0.73.1", "3.12", False, True, True),
    Release("0.74.0", "3.12", False, True, True),
    Release("0.75.0", "3.12", False, True, True),
    Release("0.78.0", "3.12", False, True, True),
    Release("0.80.0", "3.12", True, True, True),
    Release("0.81.1", "3.10", True, True, True),
]

pytestmark = pytest.mark.parametrize(
    "release",
    [
        pytest.param(
            each, id=each.version, marks=[] if each in (RELEASES[0], RELEASES[-1]) else pytest.mark.full
        )
        for each in RELEASES
    ],
)


def test_totals_are_exact_and_chips_are_known(host, release):
    python = python_with_ttnn(release.version, release.python)
    chips = follow_churn(host, python, "t3000", 2, 4, seed=1, sees_launches=release.program_buffers)
    assert {(chip["arch"], chip["board"]) for chip in chips} == {("wormhole_b0", "n300")}
    assert sum(chip["remote"] for chip in chips) == 4


def test_sites_failures_and_programs(host, release):
    script = host.script(
        """
        import kit, ttnn
        alloc = kit.allocator(kit.open_mesh())
        held = alloc(24 * kit.MIB)  # held
        ttnn.add(held, held)
        try:
            alloc(13 * kit.GIB)  # refused
        except RuntimeError:
            kit.pause()
        """
    )
    python = python_with_ttnn(release.version, release.python)
    pid = host.start(TTMEM, "run", "--mock", "n150", "--", python, script).hear()["pid"]

    (buffer,) = [each for each in host.json("buffers", pid)["buffers"] if each["role"] != "program_cache"]
    assert buffer["site"]["line"] == line_of(script, "# held")
    assert buffer["requested_bytes"] == (24 * MIB if release.requested_sizes else None)
    (failure,) = host.json("why", pid)["failures"]
    assert (failure["verdict"], failure["site"]["line"]) == ("too_large", line_of(script, "# refused"))
    (chip,) = host.json("status")["chips"]
    assert bool(chip["program_buffers"]["bytes_per_core"]) == release.program_buffers
    report = host.json("report", pid)
    assert any(kernel["type"] == "application" for kernel in report["kernels"]) == release.kernels
    assert (report["l1_margin"] is not None) == report["l1_margin_exact"] == release.program_buffers


def test_each_fact_of_a_tensor_is_right_or_null(host, release):
    script = host.script(
        """
        import kit, ttnn
        mesh = kit.open_mesh(1, 2)
        class Model:
            def forward(self):
                shape, where = ttnn.Shape([3, 40, 64]), ttnn.L1_MEMORY_CONFIG
                x = ttnn.allocate_tensor_on_device(shape, ttnn.float32, ttnn.TILE_LAYOUT, mesh, where)
                return ttnn.relu(x)
        output = Model().forward()
        kit.pause()
        """
    )
    python = python_with_ttnn(release.version, release.python)
    pid = host.start(TTMEM, "run", "--mock", "n300", "--", python, script).hear()["pid"]
    (buffer,) = host.json("buffers", pid, "--kind", "l1")["buffers"]
    op = "UnaryNgDeviceOperation" if release.version == "0.68.0" else "UnaryDeviceOperation"
    assert (buffer["role"], buffer["op"], buffer["module"]) == ("tensor", op, "Model")
    types = {
        "padded_shape": [3, 64, 64],
        "dtype": "float32",
        "layout": "tile",
        "memory_layout": "interleaved",
    }
    types |= {"placement": "replicated", "data_bytes": 3 * 40 * 64 * 4}
    expected = types if release.tells_types() else dict.fromkeys(types)
    assert buffer["tensor"] == {"shape": [3, 40, 64], "cores": None} | expected
    ops = host.json("ops", pid)["ops"]
    assert [each["op"] for each in ops] == [op] if release.program_buffers else ops is None


def test_traces_run_or_one_line_says_that_they_do_not(host, release):
    script = host.script(
        """
        import kit, ttnn
        mesh = kit.open_mesh(trace_region_size=kit.MIB)
        alloc = kit.allocator(mesh)
        x = alloc(kit.MIB)
        step = lambda: ttnn.add(ttnn.add(x, x), x)
        step()
        trace, output = kit.capture(mesh, step)
        late = alloc(kit.MIB)  # late
        kit.replay(mesh, trace)
        kit.pause(truth=kit.truth(mesh))
        """
    )
    job = host.start(
        TTMEM, "run", "--mock", "n150", "--", python_with_ttnn(release.version, release.python), script
    )
    said = job.hear()
    assert_exact(host.json("status"), said["truth"], 1, sees_launches=release.program_buffers)
    report = host.json("report", said["pid"])
    assert job.errors().count("a mock runs traces only on") == (not release.traces)
    if release.traces:
        assert [trace["replays"] for trace in report["traces"]] == [1]
        assert [hazard["buffer"]["site"]["line"] for hazard in report["hazards"]] == [
            line_of(script, "# late")
        ]
        assert {each["role"] for each in host.json("buffers", said["pid"])["buffers"]} == {
            "tensor",
            "program_cache",
            "trace",
        }
    assert job.finish() == 0


def test_uses_are_whole_or_unknown_and_a_job_runs_past_the_capacity(host, release):
    source = """
        import kit, ttnn
        alloc = kit.allocator(kit.open_mesh())
        read = alloc(4096)
        ttnn.relu(read).cpu()
        unused = alloc(13 * kit.GIB)  # unused
        exposed = alloc(kit.GIB)
        exposed.buffer_address()
    """
    flags = "--mock", "n150", "--log", "log", "-o", "run.ttmem"
    python = python_with_ttnn(release.version, release.python)
    said = host.ttmem("fit", *flags, "--", python, host.script(source), status=3).stdout
    assert "does not fit: it needs 14.0 GiB of DRAM" in said
    advice = host.json("advise", "run.ttmem")
    unused = [each["site"]["line"] for each in advice["advice"] if each["type"] == "unused"]
    assert advice["replays_exactly"] and unused == ([host.line("unused")] if release.traces else [])
