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
