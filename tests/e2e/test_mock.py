"""Mock boards, on the real ttnn wheel."""

import importlib.util
import json
import os
import re
import sys
from pathlib import Path

import pytest
from harness.host import BUILD, ROOT, TTMEM, line_of

PACKAGE = Path(importlib.util.find_spec("ttnn").origin).parent
EXAMPLES = ROOT / "examples"

# The matmul spans the whole grid, which the runtime's mock refuses on an n300 unless it is mended.
SURVEY = """
    import kit, ttnn
    mesh = ttnn.open_mesh_device()
    truth = kit.truth(mesh)
    a = ttnn.empty((2048, 2048), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
    a @ a
    kit.tell(chips=mesh.get_num_devices(), truth=truth)
"""


def documented_boards():
    row = r"^\| `([\w-]+)` \| (\d+)[^|]*\| (\d+) x (\d+) \| (\d+) x (\d+) \|$"
    rows = re.findall(row, (ROOT / "docs/mock.md").read_text(), re.MULTILINE)
    return {name: [int(figure) for figure in figures] for name, *figures in rows}


def run_json(host, board, *command, **options):
    result = host.ttmem("run", "--mock", board, "--json", "run.json", "--", *command, **options)
    return result, json.loads((host.folder / "run.json").read_text())


def descriptor(host, board):
    return host.ttmem(
        "run", "--mock", board, "--", "sh", "-c", 'cat "$TT_METAL_MOCK_CLUSTER_DESC_PATH"'
    ).stdout


def refusal(host, board, *command, status=1, **options):
    (line,) = host.ttmem("run", "--mock", board, "--", *command, status=status, **options).stderr.splitlines()
    return line


@pytest.fixture(autouse=True)
def python_on_path(host):
    host.env["PATH"] = f"{Path(sys.executable).parent}:{host.env['PATH']}"


@pytest.mark.parametrize("board", documented_boards())
def test_board_is_as_documented(host, board):
    chips, dram_banks, dram_bytes, l1_banks, l1_bytes = documented_boards()[board]
    result, run = run_json(host, board, sys.executable, host.script(SURVEY))
    told = json.loads(result.stdout)
    assert told["chips"] == len({chip["id"] for chip in run["chips"]}) == chips
    assert all(chip["mock"] for chip in run["chips"])
    assert sum(chip["remote"] for chip in run["chips"]) == {"n300": 1, "t3000": 4}.get(board, 0)
    for kind, banks, size in ("dram", dram_banks, dram_bytes), ("l1", l1_banks, l1_bytes):
        assert (told["truth"][kind]["banks"], told["truth"][kind]["capacity_bytes"]) == (banks, banks * size)


def test_unknown_board_lists_the_documented_ones(host):
    line = refusal(host, "n999", sys.executable, status=2)
    assert len(documented_boards()) == 8
    assert "n999" in line and ", ".join(documented_boards()) in line


def test_ids_differ_from_run_to_run(host):
    assert descriptor(host, "n150") != descriptor(host, "n150")


def test_descriptor_saved_with_a_bom_and_crlf(host):
    text = "\ufeff" + descriptor(host, "n300").replace("\n", "\r\n")
    (host.folder / "my board.yaml").write_bytes(text.encode())
    _, run = run_json(host, "my board.yaml", sys.executable, host.script(SURVEY))
    assert len(run["chips"]) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "no chip under 'arch'"),
        ("arch: {0: blackhole}\nboards: [}\n", "line 2"),
        ("arch: {0: blackhole}", "no chip under 'chips_with_mmio'"),
        ("arch: {0: pentium}\nchips_with_mmio: [0]", "unknown 'arch'"),
        ("#" * (5 << 20), "larger than 4 MiB"),
    ],
    ids=["missing", "empty", "syntax", "no-pcie", "arch", "huge"],
)
def test_bad_descriptor(host, content, cause):
    if content is not None:
        (host.folder / "board.yaml").write_text(content)
    line = refusal(host, "board.yaml", sys.executable)
    assert "board.yaml" in line and cause in line


def test_python_without_ttnn(host):
    host.execute(sys.executable, "-m", "venv", "--without-pip", "bare")
    assert "bare/bin/python has no ttnn" in refusal(host, "n150", "bare/bin/python", "-c", "")
    path = {"PATH": str(host.folder / "bare/bin")}
    assert "no Python on PATH has ttnn" in refusal(host, "n150", "/bin/sh", env=path)


def test_missing_command(host):
    assert "no-such-command" in refusal(host, "n150", "no-such-command", status=127)


def test_script_uses_its_own_python_and_leaves_nothing(host):
    script = host.script(SURVEY)
    script.write_text(f"#!{sys.executable}\n{script.read_text()}")
    script.chmod(0o755)
    for name in "tmp", "home", "work":
        (host.folder / name).mkdir()
    env = {"PATH": "/usr/bin:/bin", "TMPDIR": str(host.folder / "tmp"), "HOME": str(host.folder / "home")}
    host.execute(TTMEM, "run", "--mock", "n150", "--", script, env=env, cwd=host.folder / "work")
    assert os.listdir(host.folder / "work") == []
    assert list((host.folder / "tmp").glob("ttmem*")) == []
    assert list((host.folder / "home").rglob("*.elf")) == []
    assert (PACKAGE / "runtime/hw").is_dir()


def job_environment(host, env):
    output = host.ttmem("run", "--mock", "n150", "--", "env", "-0", env=env).stdout
    return dict(entry.split("=", 1) for entry in output.split("\0") if entry)


def test_users_variables_are_kept(host):
    seen = job_environment(host, {"TT_METAL_SHM_TRACKING_DISABLED": "0", "LD_PRELOAD": "libm.so.6"})
    assert seen["TT_METAL_SHM_TRACKING_DISABLED"] == "0"
    assert "libm.so.6" in re.split("[: ]", seen["LD_PRELOAD"])
    assert job_environment(host, {})["TT_METAL_SHM_TRACKING_DISABLED"] == "1"


@pytest.mark.skipif(Path("/opt/tenstorrent/sfpi").exists(), reason="the real compiler is installed")
def test_only_the_real_compiler_gets_the_users_cache(host):
    root = host.folder / "metal"
    (root / "tt_metal").mkdir(parents=True)
    compiler = root / "runtime/sfpi/compiler/bin/riscv-tt-elf-g++"
    compiler.parent.mkdir(parents=True)
    env = {"TT_METAL_RUNTIME_ROOT": str(root), "TT_METAL_CACHE": str(host.folder / "kernels")}
    assert not env.items() & job_environment(host, env).items()
    compiler.touch()
    assert env.items() <= job_environment(host, env).items()


def test_transformers_cache_grows(host):
    def peak(tokens):
        command = sys.executable, EXAMPLES / "transformer.py", "--layers", 1, "--tokens", tokens, "--hold"
        job = host.start(TTMEM, "run", "--mock", "n300", "--", *command)
        assert job.stdout.readline().startswith("generated"), job.errors()
        sites = host.json("buffers", "--kind", "dram")["sites"]
        assert job.finish() == 0
        return sum(site["used_bytes"] for site in sites if site["role"] == "tensor")

    page = 2 * 128 * 2048 * 2  # Keys and values, of 128 tokens.
    assert peak(129) - peak(1) == pytest.approx(page, rel=0.05)


def test_leak_example_is_found(host):
    leak = EXAMPLES / "leak.py"
    host.ttmem("run", "--mock", "n150", "-o", "leak.ttmem", "--", sys.executable, leak)
    first = host.json("leaks", "leak.ttmem")["leaks"][0]
    assert (first["site"]["line"], first["reason"]) == (line_of(leak, "ttnn.softmax"), "growing")


def test_demo(host):
    shown = host.execute(ROOT / "tools/demo.sh", env={"TTMEM_BUILD": str(BUILD)}).stdout
    status, why, hazard = shown.split("$ ttmem status")[1].split("$ ttmem why")
    assert "Hazard (trace_overwrite)" in hazard and "in prefix_cache" in hazard
    assert "transformer.py" in status and "mock" in status
    assert "fragmented" in why.lower()
    assert f"fragmentation.py:{line_of(EXAMPLES / 'fragmentation.py', '# 1 GiB')}" in why
