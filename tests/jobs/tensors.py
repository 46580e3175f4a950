"""Runs many ops on seeded random tensors, and tells what ttnn says of each. Usage: ROWS COLUMNS SEED"""

import random
import sys

import kit
import ttnn

rows, columns, seed = map(int, sys.argv[1:])
mesh = kit.open_mesh(rows, columns, l1_small_size=32 * kit.KIB)
choose = random.Random(seed).choice
DRAM, L1 = ttnn.DRAM_MEMORY_CONFIG, ttnn.L1_MEMORY_CONFIG
TILE, ROWS = ttnn.TILE_LAYOUT, ttnn.ROW_MAJOR_LAYOUT
kept, facts = [], []


def keep(tensor, op=None):
    config = tensor.memory_config()
    sharded = any("Shard" in repr(each) for each in tensor.tensor_topology().placements())
    kept.append(tensor)
    facts.append(
        {
            "kind": config.buffer_type.name.lower(),
            "address": tensor.buffer_address(),
            "op": op,
            "volume": tensor.logical_volume(),
            "tensor": {
                "shape": list(tensor.shape),
                "padded_shape": list(tensor.padded_shape),
                "dtype": tensor.dtype.name.lower(),
                "layout": tensor.layout.name.lower(),
                "memory_layout": config.memory_layout.name.lower(),
                "cores": config.shard_spec.num_cores() if config.is_sharded() else None,
                "placement": None if rows * columns == 1 else "sharded" if sharded else "replicated",
            },
        }
    )
    return tensor


def made(shape, dtype=ttnn.bfloat16, layout=TILE):
    """From the host, so that it may be spread over the mesh."""
    chips = choose([1, rows * columns])
    whole = ttnn.zeros((shape[0] * chips, *shape[1:]), dtype, layout)
    mapper = (
        ttnn.shard_tensor_to_mesh_mapper(mesh, 0) if chips > 1 else ttnn.replicate_tensor_to_mesh_mapper(mesh)
    )
    return keep(ttnn.distribute_tensor(whole, mapper, mesh))


def in_shards(shape, strategy, x, y):
    return ttnn.create_sharded_memory_config(shape, ttnn.CoreGrid(x=x, y=y), strategy)


def launched(call):
    """Keeps what the call returns, with the op that made it, by ttnn's own capture."""
    ttnn._ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NORMAL)
    result = call()
    makers, running = {}, []
    for node in ttnn._ttnn.graph.end_graph_capture():
        if node["node_type"] == "function_start":
            running.append(node["params"]["name"].split("::")[-1])
        elif node["node_type"] == "function_end":
            running.pop()
        elif node["node_type"] == "buffer_allocate":
            ops = [name for name in running if name.endswith("Operation")]
            makers[int(node["params"]["address"])] = ops[-1] if ops else None
    for tensor in result if isinstance(result, list | tuple) else [result]:
        keep(tensor, makers[tensor.buffer_address()])


for _ in range(40):
    dtype = choose([each for each in ttnn.DataType if each.name not in ("INVALID", "FP8_E4M3")])
    layout = TILE if dtype.name.endswith("_B") else choose([TILE, ROWS])
    shape = [choose([1, 2, 3, 5]) for _ in range(choose([0, 1, 2, 3]))] + [
        choose([1, 7, 32, 33, 100]) for _ in "hw"
    ]
    keep(ttnn.empty(shape, dtype, layout, mesh, choose([DRAM, L1])))
keep(ttnn.empty([1] * 8 + [2, 32, 32], ttnn.bfloat16, TILE, mesh))  # Its shape lies on the heap.
for strategy, x, y in (
    (ttnn.ShardStrategy.HEIGHT, 4, 2),
    (ttnn.ShardStrategy.WIDTH, 2, 1),
    (ttnn.ShardStrategy.BLOCK, 2, 2),
):
    keep(ttnn.empty((256, 128), ttnn.bfloat16, TILE, mesh, in_shards((256, 128), strategy, x, y)))

side = choose([64, 128])
a, b, heads = made((1, 1, side, side)), made((1, 1, side, side)), made((1, 2, side, 32))
table, plain = made((1, 1, 64, 64), layout=ROWS), made((1, 1, side, side), layout=ROWS)
tokens, qkv = made((1, 32), ttnn.uint32, ROWS), made((1, 1, 32, 192))
shards = in_shards((side, side), ttnn.ShardStrategy.HEIGHT, 2, 1)
launched(lambda: ttnn.to_memory_config(a, shards))
in_l1 = kept[-1]
for call in (
    lambda: ttnn.to_memory_config(in_l1, DRAM),
    lambda: ttnn.add(a, b, memory_config=choose([DRAM, L1])),
    lambda: ttnn.relu(a),
    lambda: ttnn.where(a, a, b),
    lambda: ttnn.matmul(a, b),
    lambda: ttnn.softmax(a, -1),
    lambda: ttnn.rms_norm(a),
    lambda: ttnn.typecast(a, choose([ttnn.float32, ttnn.bfloat8_b])),
    lambda: ttnn.transpose(heads, 1, 2),
    lambda: ttnn.permute(heads, (3, 1, 0, 2)),
    lambda: ttnn.concat([a, b], 3),
    lambda: ttnn.slice(a, (0, 0, 0, 0), (1, 1, 32, 32)),
    lambda: ttnn.pad(plain, [(0, 0), (0, 0), (0, 5), (0, 0)], 0),
    lambda: ttnn.tilize(plain),
    lambda: ttnn.untilize(a),
    lambda: ttnn.max(a, -1, keepdim=True),
    lambda: ttnn.argmax(plain, -1),
    lambda: ttnn.clone(a),
    lambda: ttnn.repeat(plain, (2, 1, 1, 1)),
    lambda: ttnn.reshape(a, (1, 1, side // 2, side * 2)),
    lambda: ttnn.embedding(tokens, table),
    lambda: ttnn.rand((32, 64), mesh),
    lambda: ttnn.cumsum(a, 1),
    lambda: ttnn.transformer.scaled_dot_product_attention(heads, heads, heads),
    lambda: ttnn.experimental.nlp_concat_heads(heads),
    lambda: ttnn.experimental.nlp_create_qkv_heads(qkv, num_heads=2),
):
    launched(call)
kit.pause(facts=facts)
