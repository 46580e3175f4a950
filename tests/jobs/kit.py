"""What the ttnn jobs of the tests share."""

import json
import os
import sys

import ttnn

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
KINDS = {
    "dram": ttnn.BufferType.DRAM,
    "l1": ttnn.BufferType.L1,
    "l1_small": ttnn.BufferType.L1_SMALL,
    "trace": ttnn.BufferType.TRACE,
}


def open_mesh(rows=1, columns=1, **options):
    return ttnn.open_mesh_device(ttnn.MeshShape(rows, columns), **options)


def tensor(size, kind="dram"):
    """The arguments, around the mesh, of ttnn.allocate_tensor_on_device for `size` bytes in whole tiles."""
    config = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.INTERLEAVED, KINDS[kind])
    return ttnn.Shape([size // 64, 32]), ttnn.bfloat16, ttnn.TILE_LAYOUT, config


def allocator(mesh):
    """Returns alloc(size, kind). It is written in a file of ttnn's, so the site is the line that calls it."""
    source = "lambda *what: (lambda a: ttnn.allocate_tensor_on_device(*a[:3], mesh, a[3]))(tensor(*what))"
    names = {"ttnn": ttnn, "mesh": mesh, "tensor": tensor}
    return eval(compile(source, ttnn.decorators.__file__, "eval"), names)


def small(mesh, per_core):
    """A tensor in L1_SMALL, which takes only sharded ones."""
    shape = 32, per_core // 64
    shards = ttnn.create_sharded_memory_config(shape, ttnn.CoreGrid(y=1, x=1), ttnn.ShardStrategy.HEIGHT)
    config = ttnn.MemoryConfig(shards.memory_layout, KINDS["l1_small"], shards.shard_spec)
    return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, config)


def truth(mesh):
    """The allocator's own figures, under the names that ttmem gives them."""
    views = {kind: ttnn.get_memory_view(mesh, code) for kind, code in KINDS.items()}
    return {
        kind: {
            "used_bytes": view.total_bytes_allocated_per_bank * view.num_banks,
            "capacity_bytes": view.total_bytes_per_bank * view.num_banks,
            "largest_free_bytes_per_bank": view.largest_contiguous_bytes_free_per_bank,
            "banks": view.num_banks,
        }
        for kind, view in views.items()
    }


def tell(**facts):
    print(json.dumps({"pid": os.getpid()} | facts), flush=True)


def pause(**facts):
    """Tells the test, and waits until it says to go on."""
    tell(**facts)
    return sys.stdin.readline()


def capture(mesh, body, queue=0):
    """Returns the trace, and what body() returned while it was captured."""
    trace = ttnn.begin_trace_capture(mesh, cq_id=queue)  # begins
    result = body()
    ttnn.end_trace_capture(mesh, trace, cq_id=queue)  # ends
    return trace, result


def replay(mesh, trace, queue=0):
    ttnn.execute_trace(mesh, trace, cq_id=queue, blocking=True)


def corruptible_scope(mesh):
    if not hasattr(ttnn, "corruptible_allocation_scope"):
        from ttnn.tools import trace_allocation_tracker

        return trace_allocation_tracker.corruptible_allocation_scope(mesh)
    return ttnn.corruptible_allocation_scope(mesh)


def sub_devices(mesh, local_l1):
    """Loads a manager with one sub-device over all cores."""
    grid = mesh.compute_with_storage_grid_size()
    cores = ttnn.CoreRangeSet({ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(grid.x - 1, grid.y - 1))})
    manager = mesh.create_sub_device_manager([ttnn.SubDevice([cores])], local_l1)
    mesh.load_sub_device_manager(manager)
    return manager
