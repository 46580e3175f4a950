"""Runs out of memory with more than half of it free.

A server fills an n150 with the caches of short sessions. Every other session ends, and then a long one finds
no gap that is large enough.

    ttmem run --mock n150 -- python examples/fragmentation.py
"""

import ttnn

WIDTH = 8192  # A token takes 16 KiB.


def main() -> None:
    device = ttnn.open_device(device_id=0)
    caches = {}
    for session in range(23):
        caches[session] = ttnn.empty((32 * 1024, WIDTH), ttnn.bfloat16, ttnn.TILE_LAYOUT, device)  # 512 MiB

    for session in range(0, 23, 2):
        ttnn.deallocate(caches.pop(session))

    caches[23] = ttnn.empty((64 * 1024, WIDTH), ttnn.bfloat16, ttnn.TILE_LAYOUT, device)  # 1 GiB
    ttnn.close_device(device)


if __name__ == "__main__":
    main()
