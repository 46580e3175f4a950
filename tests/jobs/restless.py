"""Allocates and frees DRAM without pause until a line comes in, and writes a digest of each state to a file.

Usage: restless.py BUFFERS FILE
"""

import array
import random
import select
import sys

import kit
import ttnn

count, path = int(sys.argv[1]), sys.argv[2]
mesh = kit.open_mesh()
banks = kit.truth(mesh)["dram"]["banks"]
shapes = [(2048 * tiles, kit.tensor(2048 * tiles * banks)) for tiles in range(1, 9)]
rng, live, states = random.Random(1), [], array.array("Q", [0])


def step():
    if len(live) > rng.randint(count - 20, count + 20):
        tensor, term = live.pop(rng.randrange(len(live)))
        del tensor
        term = -term
    else:
        size, what = rng.choice(shapes)
        tensor = ttnn.allocate_tensor_on_device(*what[:3], mesh, what[3])
        mixed = (tensor.buffer_address() * 0x9E3779B97F4A7C15 + size) % 2**64
        term = mixed * (mixed >> 31)
        live.append((tensor, term))
    states.append((states[-1] + term) % 2**64)


kit.tell()
while not select.select([sys.stdin], [], [], 0)[0]:
    for _ in range(1000):
        step()
with open(path, "wb") as file:
    states.tofile(file)
kit.tell()
