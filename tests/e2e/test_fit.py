"""`ttmem fit` must agree with ordinary runs of the real runtime, to the last value."""

import json
import signal
import sys

import pytest
from harness.host import GIB, MIB, ROOT, TTMEM, has_ended, until
from harness.schema import conform

PRELUDE = """
import os, kit, ttnn
N = int(os.environ.get("N", 0))
mesh = ttnn.open_mesh_device({})
def make(*shape, memory=ttnn.DRAM_MEMORY_CONFIG):
    return ttnn.empty(shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, memory)
"""
LINEAR = """weights = make(32768, 32768)
k_cache = [ttnn.empty((N, 64, 4096), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh) for _ in range(100)]"""
GROWTH = {
    "linear": (LINEAR, 6),
    "in tiles": ("cache = [make(64, N, 8192) for _ in range(40)]", 6),
    "in number": ("blocks = [make(4096, 6144) for _ in range(N)]", 6),
    "quadratic": ("weights = make(32768, 32768)\nscores = [make(4096, N, N) for _ in range(8)]", 6),
    "fragmented": (
        "blocks = [(make(N, 1024, 1024), make(32, 32)) for _ in range(8)]\n"
        "pins = [pin for _, pin in blocks]\ndel blocks\nwhole = make(2 * N, 1024, 1024)",
        6,
    ),
    "irregular": ("blocks = [make(1024, 1024, 1024) for _ in range(40 if N > 77 else 1)]; make(N, 32)", 14),
}


def fit(host, body, *flags, opening="", board="n150", status=0, arguments=()):
    job = host.script(PRELUDE.format(opening) + body)
    flags = "--mock", board, "--log", "log", "--json", "fit.json", *flags
    result = host.ttmem("fit", *flags, "--", sys.executable, job, *arguments, status=status)
    return conform(json.loads((host.folder / "fit.json").read_text()), "Fits")["boards"], result


def runs_ordinarily(host, value, board="n150"):
    command = "run", "--mock", board, "--", sys.executable, "job.py"
    result = host.ttmem(*command, env={"N": str(value)}, status=None)
    assert result.returncode == 0 or "Failure" in result.stderr, result.stderr
    return result.returncode == 0


def test_it_tells_the_whole_need_on_each_board(host):
    body = "layers = [ttnn.empty((16384, 32768), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)"
    body += " for _ in range(20)]  # layers\n"
    body += "ttnn.relu(layers[19]); print('the', 'end')"
    (small, large), result = fit(host, body, board="n150,p150")
    assert [(each["board"], each["fits"], each["runs"]) for each in (small, large)] == [
        ("n150", False, 1),
        ("p150", True, 1),
    ]
    assert small["whole"] and 21 * GIB < small["peak_bytes"]["dram"] < 21 * GIB + MIB
    assert small["peaks"][0]["holders"][0]["site"]["line"] == host.line("layers")
    assert "n150: the job does not fit: it needs 21.0 GiB of DRAM, 9.01 GiB over." in result.stdout
    assert (host.folder / "log").read_text().count("the end") == 2 and "the end" not in result.stdout
    ordinary = host.record((host.folder / "job.py").read_text(), board="p150")
    assert ordinary["peaks"][0]["peak_bytes"] == large["peak_bytes"]["dram"]


@pytest.mark.parametrize(
    ("growth", "board"),
    [
        ("linear", "n150"),
        ("quadratic", "p150"),
        ("fragmented", "t3000"),
        *(
            pytest.param(growth, board, marks=pytest.mark.full)
            for growth, board in [
                ("linear", "t3000"),
                ("linear", "p150"),
                ("quadratic", "n150"),
                ("fragmented", "n150"),
                ("in tiles", "n150"),
                ("in number", "n150"),
                ("irregular", "n150"),
            ]
        ),
    ],
)
def test_the_largest_value_is_that_of_ordinary_runs(host, growth, board):
    body, most_runs = GROWTH[growth]
    (found,), result = fit(host, body, "--vary", "N=1..1000", board=board)
    largest = found["largest"]
    outcomes = {trial["value"]: trial["outcome"] for trial in found["trials"]}
    assert (outcomes[largest], outcomes[largest + 1]) == ("fits", "over")
    assert len(outcomes) == found["runs"] <= most_runs
    assert runs_ordinarily(host, largest, board) and not runs_ordinarily(host, largest + 1, board)
    if growth == "linear":
        assert found["cost"]["bytes_per_unit"] == pytest.approx(50 * MIB, rel=0.02)
        assert "for each N: k_cache" in result.stdout and "run 1 (" in result.stderr
    if growth == "fragmented":
        assert "because of its holes" in result.stdout
        assert found["peak_bytes"]["dram"] < 0.9 * found["capacity_bytes"]["dram"]


def test_it_runs_past_both_regions_and_gives_their_sizes(host):
    body = """
small = [kit.small(mesh, 4096) for _ in range(3)]
x = make(32, 32); ttnn.relu(x)
traces = [kit.capture(mesh, lambda: [ttnn.relu(x) for _ in range(20)])[0] for _ in range(3)]
"""
    (found,), result = fit(host, body, "-o", "run.ttmem", opening="trace_region_size=16384", status=3)
    assert found["whole"] and found["fits"] is False
    small, trace = (found["settings"][name]["needed"] for name in ("l1_small_size", "trace_region_size"))
    assert (
        small == 3 * 4096
        and f"l1_small_size={small} (it had 0) and trace_region_size={trace}" in result.stdout
    )
    assert host.json("report", "run.ttmem")["settings"] == found["settings"]
    (row,) = [each.split() for each in result.stdout.splitlines() if each.startswith("  TRACE")]
    assert row[-5:-3] == ["16.0", "KiB"] and float(row[-3]) == pytest.approx((trace - 16384) / 1024, rel=0.01)
    for less, fits in ((0, True), (1024, False)):
        host.script(PRELUDE.format(f"l1_small_size={small}, trace_region_size={trace - less}") + body)
        assert runs_ordinarily(host, 0) == fits


def test_an_l1_failure_is_shown_as_such_and_bounds_a_search(host):
    body = "import sys\nheld = make(int(sys.argv[1]) * 1024, 8192, memory=ttnn.L1_MEMORY_CONFIG)"
    (found,), result = fit(host, body, "--vary", "ROWS=2..9:2", arguments=["{ROWS}"])
    assert found["largest"] == 4 and found["failures"][0]["kind"] == "l1"
    assert "ROWS=6 does not fit: the request is larger than all of L1" in result.stdout


def test_a_value_that_changes_only_what_is_below_the_peak(host):
    (found,), _ = fit(host, "make(8192, 8192)\nmake(N, 32, 32)", "--vary", "N=1..4")
    assert found["largest"] == 4


def test_a_job_that_is_over_and_then_fails_says_both(host):
    (found,), result = fit(host, "held = make(16, 16384, 32768); raise KeyError('vocabulary')", status=3)
    assert "needs at least 16.0 GiB" in result.stdout
    assert "KeyError: 'vocabulary'" in found["notices"][-1] and "KeyError: 'vocabulary'" in result.stdout


def test_growth_is_charged_to_a_helpers_caller(host):
    body = "table = make(32768, 4096)\ncache = make(N, 1024, 1024)"
    _, result = fit(host, body, "--vary", "N=1..2")
    assert "for each N: cache\n" in result.stdout


def test_nothing_in_the_range_fits(host):
    (found,), result = fit(host, LINEAR, "--vary", "N=900..1000", status=3)
    assert (found["fits"], found["largest"], found["runs"]) == (False, None, 1)
    assert "nothing in the range fits" in result.stdout


def test_a_job_that_sizes_itself_is_warned_of(host):
    (found,), result = fit(host, "make(kit.truth(mesh)['dram']['capacity_bytes'] // (1 << 16), 1024)")
    assert "asks how much memory is free" in found["notices"][0] and "asks how much" in result.stdout


@pytest.mark.parametrize(
    ("body", "flags", "words"),
    [
        (
            "make(32, 32); raise KeyError('no such model')",
            (),
            "status 1, and not for want of device memory (KeyError: 'no such model')",
        ),
        ("make(32, 32)", ("--vary", "N=1..3"), "N changes nothing"),
    ],
)
def test_a_job_that_gives_no_answer_gets_one_line(host, body, flags, words):
    (found,), result = fit(host, body, *flags, status=1)
    assert found["fits"] is None and words in found["problem"]
    assert words in result.stderr.splitlines()[-1] and result.stdout == ""


def test_a_job_that_hangs_is_killed_with_its_children(host):
    job = "sh", "-c", "sleep 600 & echo $! >child; wait"
    env = {"PATH": f"{sys.prefix}/bin:{host.env['PATH']}"}
    result = host.ttmem(
        "fit", "--mock", "n150", "--log", "log", "--timeout", "2s", "--", *job, env=env, status=1
    )
    assert result.stderr.splitlines()[-1] == "n150: the job did not end within 2.0 s, and was killed."
    until(lambda: has_ended(int((host.folder / "child").read_text())))


def test_ctrl_c_gives_the_bounds_so_far(host):
    body = "if N > 1:\n    open('waits', 'w').write(str(os.getpid())); import signal; signal.pause()"
    body += "\nmake(32, 32)"
    job = host.script(PRELUDE.format("") + body)
    flags = "--mock", "n150", "--log", "log", "--vary", "N=1..9"
    fitting = host.start(TTMEM, "fit", *flags, "--", sys.executable, job)
    waits = host.folder / "waits"
    pid = int(until(lambda: waits.exists() and waits.read_text()))
    fitting.send_signal(signal.SIGINT)
    assert fitting.wait() == 130 and has_ended(pid)
    assert fitting.errors().splitlines()[-1] == "n150: interrupted; so far N=1 fits."


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--vary", "N=9..1"], "upside down"),
        (["--vary", "N=1..9:0"], "is empty"),
        (["--vary", "N=.."], "is not a range"),
        (["--vary", "1..9"], "is not a range"),
        (["--vary", "N=1.5..9"], "is not a range"),
        (["--timeout", "soon"], "soon"),
        (["-o", "a", "--json", "a"], "two options name"),
    ],
)
def test_bad_arguments_get_one_line(host, flags, words):
    (line,) = host.ttmem("fit", "--mock", "n150", *flags, "--", "true", status=2).stderr.splitlines()
    assert words in line


def test_a_wrong_board_is_found_before_any_run(host):
    command = "--", sys.executable, "-c", "open('ran', 'w')"
    assert (
        "unknown board" in host.ttmem("fit", "--mock", "n150,n15", "--log", "log", *command, status=2).stderr
    )
    assert not (host.folder / "ran").exists()


def test_from_python_the_example_gets_advice_that_makes_it_fit(host, installed):
    program = f"""
        import subprocess, sys, ttmem
        model = [sys.executable, {str(ROOT / "examples/long_context.py")!r}]
        (found,) = ttmem.fit([*model, "--context", "{{C}}"], "n150", vary={{"C": range(131072, 131073)}})
        assert (found.fits, found.largest, found.runs) == (False, None, 1), found
        assert found.peak_bytes["dram"] > found.capacity_bytes["dram"]
        flags = "--mock", "n150", "--log", "log", "-o", "run.ttmem"
        subprocess.run([{str(TTMEM)!r}, "fit", *flags, "--", *model])
        best = ttmem.advise("run.ttmem")[:3]
        print([(each.type, each.site.function, each.saves_bytes >> 20) for each in best])
    """
    said = host.execute(installed / "python", host.script(program), env={"TMPDIR": str(host.folder)}).stdout
    assert said.splitlines()[-1] == str([("dtype", "__init__", 3840)] * 2 + [("late_free", "main", 501)])
    assert host.json("advise", "run.ttmem")["together"]["fits"] is True
