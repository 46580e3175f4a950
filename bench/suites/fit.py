"""How many runs `ttmem fit --vary` takes to find the largest of 1,000 values, on the real runtime."""

import json
import sys

from figures import Figure
from harness.host import Host

BISECTION = 10
JOB = """
import os, ttnn
N = int(os.environ["N"])
mesh = ttnn.open_mesh_device()
def make(*shape, memory=ttnn.DRAM_MEMORY_CONFIG):
    return ttnn.empty(shape, ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, memory)
held = {}
"""
LINEAR = {
    "a dimension, with the answer low": "[make(N, 1024, 4096) for _ in range(40)]",
    "a dimension, with the answer high": "[make(N, 1024, 4096), make(32768, 65536)]",
    "a dimension that tiles round up": "[make(64, N, 8192) for _ in range(40)]",
    "the number of buffers": "[make(4096, 6144) for _ in range(N)]",
}
OTHER = {
    "quadratic": "[make(4096, N, N) for _ in range(8)]",
    "a jump": "[make(1024, 1024, 1024) for _ in range(40 if N > 77 else 1)], make(N, 32)",
    "limited by L1": "make(N, 64, 1024, memory=ttnn.L1_MEMORY_CONFIG)",
}


def runs(held: str) -> float:
    with Host() as host:
        flags = "--mock", "n150", "--log", "log", "--json", "-", "--vary", "N=1..1000"
        result = host.ttmem("fit", *flags, "--", sys.executable, host.script(JOB.format(held)))
        return float(json.loads(result.stdout)["boards"][0]["runs"])


def measure(quick: bool) -> list[Figure]:
    cases = [(f"linear in {name}", held, 6) for name, held in LINEAR.items()]
    cases += [(name, held, BISECTION + 4) for name, held in OTHER.items()]
    return [
        Figure(name, [runs(held)], "runs", at_most=most) for name, held, most in cases[: 1 if quick else None]
    ]
