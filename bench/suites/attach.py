"""How long `ttmem attach` keeps a job from running, and how long the command takes."""

import time

from figures import Figure
from harness.attaching import assert_counts, untracked
from harness.host import Host

# The job's own clock sees both pauses: gdb's, and the adoption's, which holds the GIL.
JOB = """
    import select, sys, threading, time, kit
    rows, columns, buffers, threads = map(int, sys.argv[1:])
    mesh = kit.open_mesh(rows, columns)
    alloc = kit.allocator(mesh)
    held = [alloc(2048) for _ in range(buffers)]
    for _ in range(threads):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    kit.tell()
    paused, last = 0, time.perf_counter()
    while not select.select([sys.stdin], [], [], 0.001)[0]:
        alloc(2048)
        gap = -last + (last := time.perf_counter())
        paused += gap if gap > 0.004 else 0
    sys.stdin.readline()
    kit.pause(paused=paused, truth=kit.truth(mesh))
"""

CASES = {
    "1 chip, 1,000 buffers": ("n150", 1, 1, 1000, 0),
    "32 chips, 20,000 buffers, 200 more threads": ("galaxy-wormhole", 8, 4, 20000, 200),
}


def one_attach(board: str, rows: int, columns: int, buffers: int, threads: int) -> tuple[float, float]:
    with Host() as host:
        job = host.start(*untracked(host.script(JOB), rows, columns, buffers, threads, board=board))
        pid = job.hear()["pid"]
        began = time.perf_counter()
        host.ttmem("attach", pid)
        took = time.perf_counter() - began
        job.resume()
        said = job.hear()
        assert_counts(host, pid, said["truth"], rows * columns)
        return said["paused"] * 1e3, took * 1e3


def measure(quick: bool) -> list[Figure]:
    figures = []
    for name, case in CASES.items():
        paused, took = zip(*(one_attach(*case) for _ in range(1 if quick else 5)), strict=True)
        figures += [Figure(f"the job's pause, {name}", paused, "ms", at_most=1000)]
        figures += [Figure("  the whole command", took, "ms")]
    return figures
