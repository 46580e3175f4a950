"""A seeded random workload that pauses at checkpoints with the allocator's own figures.

Usage: churn.py ROWS COLUMNS SEED
"""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

import kit
import ttnn

rows, columns, seed = map(int, sys.argv[1:4])
mesh = kit.open_mesh(rows, columns, l1_small_size=256 * kit.KIB, trace_region_size=8 * kit.MIB)
alloc = kit.allocator(mesh)


def tiled(rng):
    kind = rng.choice(["dram", "dram", "l1", "trace"])
    return alloc(2048 * rng.randint(1, 5000 if kind == "dram" else 40), kind)


def row_major(rng, height=300, width=700):
    shape = ttnn.Shape([rng.randint(1, height), 2 * rng.randint(1, width)])
    config = rng.choice([ttnn.DRAM_MEMORY_CONFIG, ttnn.L1_MEMORY_CONFIG])
    return ttnn.allocate_tensor_on_device(shape, ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh, config)


def tiny(rng):
    return row_major(rng, 3, 4)


def sharded(rng):
    grid = ttnn.CoreGrid(y=rng.randint(1, 4), x=rng.randint(1, 4))
    shape = (32 * grid.x * grid.y, 32 * rng.randint(1, 4))
    config = ttnn.create_sharded_memory_config(shape, grid, ttnn.ShardStrategy.HEIGHT)
    config = ttnn.MemoryConfig(
        config.memory_layout, kit.KINDS[rng.choice(["l1", "l1_small"])], config.shard_spec
    )
    return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, config)


def op(rng):
    x = alloc(2048 * rng.randint(1, 2))
    return rng.choice([lambda: ttnn.add(x, x), lambda: ttnn.relu(x)])()


def churn(rng, live, makers):
    for _ in range(40):
        if live and rng.random() < 0.45:
            live.pop(rng.randrange(len(live)))
        else:
            live.append(rng.choice(makers)(rng))


plain = [tiled, tiled, row_major, tiny, sharded]
mine, theirs = [], []
worker = ThreadPoolExecutor(1)
for checkpoint in range(6):
    other = worker.submit(churn, random.Random(f"{seed} {checkpoint} b"), theirs, plain)
    churn(random.Random(f"{seed} {checkpoint} a"), mine, [*plain, op])
    other.result()
    kit.pause(truth=kit.truth(mesh), more=True)
mine.clear()
theirs.clear()
kit.pause(truth=kit.truth(mesh), more=False)
ttnn.close_mesh_device(mesh)
