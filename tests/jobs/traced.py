"""A seeded workload of captures, replays and tensors, which works out its own hazards by brute force.

Usage: traced.py SEED
"""

import random
import sys
from dataclasses import dataclass, field

import kit
import ttmem
import ttnn

rng = random.Random(int(sys.argv[1]))
mesh = kit.open_mesh(trace_region_size=8 * kit.MIB)
alloc = kit.allocator(mesh)
BANKS = {kind: figures["banks"] for kind, figures in kit.truth(mesh).items()}
SHAPES = [(kind, tiles) for kind in ("dram", "l1") for tiles in (1, 2, 5)]
inputs = {(kind, tiles): alloc(2048 * tiles * BANKS[kind], kind) for kind, tiles in SHAPES}
for x in inputs.values():
    ttnn.relu(x)


@dataclass
class Made:
    name: str
    kind: str
    addresses: set
    tensor: ttnn.Tensor


@dataclass
class Captured:
    id: object = None
    written: set = field(default_factory=set)
    ended: int = 0  # How many tensors had been made by then.


live, traces, hazards, made_count = {}, [], set(), 0


def make(maker):
    global made_count
    made_count += 1
    kind, tiles = shape = rng.choice(SHAPES)
    with ttmem.scope(f"tensor {made_count}"):
        tensor = maker(shape)
    start = tensor.buffer_address()
    addresses = {(kind, address) for address in range(start, start + 2048 * tiles, 32)}
    live[made_count] = Made(f"tensor {made_count}", kind, addresses, tensor)
    return made_count


def capture():
    trace, own = Captured(), []

    def body():
        for _ in range(rng.randint(1, 5)):
            own.append(make(lambda shape: ttnn.relu(inputs[shape])))
            trace.written |= live[own[-1]].addresses
            if rng.random() < 0.6:
                del live[own.pop(rng.randrange(len(own)))]

    trace.id, _ = kit.capture(mesh, body)
    trace.ended = made_count
    traces.append(trace)


def replay(trace):
    kit.replay(mesh, trace.id)
    hazards.update(
        each.name for number, each in live.items() if number > trace.ended and each.addresses & trace.written
    )


for _ in range(150):
    choice = rng.random()
    if choice < 0.35:
        make(lambda shape: alloc(2048 * shape[1] * BANKS[shape[0]], shape[0]))
    elif choice < 0.7 and live:
        del live[rng.choice(list(live))]
    elif choice < 0.8:
        capture()
    elif choice < 0.86 and traces:
        ttnn.release_trace(mesh, traces.pop(rng.randrange(len(traces))).id)
    elif traces:
        replay(rng.choice(traces))
kit.pause(hazards=sorted(hazards), made=made_count, truth=kit.truth(mesh))
