"""A ttnn job that times one round of work for each line of its input. Usage: timed_job.py WORK COUNT MODE"""

import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

DEPTH = 30
TRACKER_MODES = {"tracked", "recorded"}


def enter_mode(mode: str) -> None:
    """Starts again with the tracker only in its own modes, and tt-metal's counters only in `counters`."""
    env = dict(os.environ)
    if mode not in TRACKER_MODES:
        libraries = env.get("LD_PRELOAD", "").replace(":", " ").split()
        env["LD_PRELOAD"] = ":".join(path for path in libraries if "tt_alloc_tracker" not in path)
    env["TT_METAL_SHM_TRACKING_DISABLED"] = "1"
    if mode == "counters":
        del env["TT_METAL_SHM_TRACKING_DISABLED"]
    os.execve(sys.executable, [sys.executable, *sys.argv[:-1]], env)


def pairs(ttnn: Any, mesh: Any, count: int) -> Callable[[], None]:
    allocate = ttnn.allocate_tensor_on_device
    arguments = ttnn.Shape([1024, 1024]), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, ttnn.DRAM_MEMORY_CONFIG

    def work(depth: int = DEPTH - 2) -> None:  # The module and main() are the other two frames.
        if depth > 1:
            return work(depth - 1)
        for _ in range(count):
            allocate(*arguments)

    return work


def tokens(_: Any, mesh: Any, count: int) -> Callable[[], None]:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/transformer.py"))
    model = example["Transformer"](mesh)
    token = model.prefill()
    start = model.position

    def work() -> None:
        model.position = start  # Every round decodes the same positions, with programs that are cached.
        for _ in range(count):
            model.decode(token)

    return work


def captured_tokens(ttnn: Any, mesh: Any, count: int) -> Callable[[], None]:
    """Under the least that ttnn-visualizer needs. Each round writes graph.json anew."""
    decode, graph = tokens(ttnn, mesh, count), ttnn._ttnn.graph

    def work() -> None:
        graph.begin_graph_capture(graph.RunMode.NORMAL)
        decode()
        graph.end_graph_capture_to_file("graph.json")

    return work


def replays(ttnn: Any, mesh: Any, count: int) -> Callable[[], None]:
    def tensor() -> Any:
        return ttnn.empty((32, 32), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)

    x = tensor()
    ttnn.relu(x)
    traces, live = [], []
    for _ in range(50):
        traces.append(ttnn.begin_trace_capture(mesh, cq_id=0))
        live.append(ttnn.relu(x))
        ttnn.end_trace_capture(mesh, traces[-1], cq_id=0)
    live += [tensor() for _ in range(10_000)]

    def work(_kept: list[Any] = live) -> None:
        for number in range(count):
            ttnn.execute_trace(mesh, traces[number % len(traces)], cq_id=0, blocking=False)

    return work


def main() -> None:
    if len(sys.argv) > 3:
        enter_mode(sys.argv[3])
    import ttnn

    count = int(sys.argv[2])
    works = {"pairs": pairs, "tokens": tokens, "captured tokens": captured_tokens, "replays": replays}
    work = works[sys.argv[1]](ttnn, ttnn.open_mesh_device(), count)
    while True:
        began = time.perf_counter()
        work()
        print(json.dumps({"pid": os.getpid(), "seconds": (time.perf_counter() - began) / count}), flush=True)
        if not sys.stdin.readline():
            break


if __name__ == "__main__":
    main()
