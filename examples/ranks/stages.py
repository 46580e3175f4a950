"""A model split over two ranks, the second of which also has the large output layer.

docs/ranks.md shows how to run it with tt-run on mock boards.
"""

import argparse

import ttnn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--vocabulary", type=int, default=128_000)
    options = parser.parse_args()

    mesh = ttnn.open_mesh_device(ttnn.MeshShape(1, 1))
    is_last = int(ttnn.distributed_context_get_rank()) == int(ttnn.distributed_context_get_size()) - 1

    weights = [ttnn.empty((4096, 4096), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh) for _ in range(16)]
    if is_last:
        weights.append(ttnn.empty((4096, options.vocabulary), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh))
    print(f"loaded {len(weights)} layers")
    ttnn.close_mesh_device(mesh)


if __name__ == "__main__":
    main()
