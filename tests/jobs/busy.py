"""A job whose threads never rest: they allocate, run ops, open submeshes, and compute what they can check.

It imports ttnn once, and forks a fresh job for each "start SEED" on its input. That job answers "hold" with
the allocator's figures once its threads stand still, takes any line to go on, and ends at "end".

Usage: busy.py [ROWS COLUMNS]
"""

import math
import os
import random
import signal
import sys
import threading
import time

import kit
import ttnn

shape = [int(word) for word in sys.argv[1:]] or [1, 1]


def allocate(rng, mesh):
    alloc, live = kit.allocator(mesh), []
    while True:
        if len(live) > 100 or (live and rng.random() < 0.4):
            live.pop(rng.randrange(len(live)))
        else:
            kind = rng.choice(["dram", "dram", "l1", "trace"])
            live.append(alloc(2048 * rng.randint(1, 5000 if kind == "dram" else 10), kind))
        yield


def launch(rng, mesh):
    x = kit.allocator(mesh)(2048)
    while True:
        ttnn.add(x, x)
        yield


def divide(rng, mesh):
    while True:
        submesh = mesh.create_submesh(ttnn.MeshShape(1, 1))
        ttnn.close_mesh_device(submesh)
        for _ in range(200):
            yield


def compute(rng, mesh):
    def total():
        return sum(math.sin(number) * number for number in range(300))

    expected = total()
    while True:
        assert total() == expected
        yield


def sleep(rng, mesh):
    while True:
        began = time.monotonic()
        time.sleep(0.01)
        assert time.monotonic() - began >= 0.01
        assert signal.pthread_sigmask(signal.SIG_BLOCK, []) == set()
        yield


def serve(seed):
    mesh = kit.open_mesh(*shape, trace_region_size=8 * kit.MIB)
    rng = random.Random(seed)
    works = [allocate, allocate, launch, divide, compute, sleep]
    rng.shuffle(works)  # An attach borrows the youngest thread that it can.
    holding, meeting = threading.Event(), threading.Barrier(len(works) + 1)

    def run(steps):
        for _ in steps:
            if holding.is_set():
                meeting.wait()
                meeting.wait()

    def fail(error):
        threading.__excepthook__(error)
        os._exit(1)

    threading.excepthook = fail
    for work in works:
        steps = work(random.Random(rng.random()), mesh)
        next(steps)
        threading.Thread(target=run, args=[steps], daemon=True).start()
    while kit.pause().strip() == "hold":
        holding.set()
        meeting.wait()
        holding.clear()
        kit.pause(truth=kit.truth(mesh))
        meeting.wait()


for line in iter(sys.stdin.readline, ""):
    if (child := os.fork()) == 0:
        serve(line)
        os._exit(0)
    kit.tell(status=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
