"""A served model: it warms up, captures its decode step as a trace, and replays that on a worker thread.

    ttmem run --mock n150 -- python examples/serving.py
    ttmem run --mock n150 -- python examples/serving.py --late-cache

With --late-cache it allocates a prefix cache after the capture, as servers often do. No error follows,
but on a card each replay would write over that cache.
"""

import argparse
import queue
import threading

import ttnn

WIDTH = 1024
BATCH = 32


class Decoder:
    def __init__(self, mesh: ttnn.MeshDevice, layers: int) -> None:
        self.mesh = mesh
        self.layers = [(self.weight(WIDTH, 4 * WIDTH), self.weight(4 * WIDTH, WIDTH)) for _ in range(layers)]
        self.input = ttnn.zeros((BATCH, WIDTH), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)

    def weight(self, rows: int, columns: int) -> ttnn.Tensor:
        return ttnn.zeros((rows, columns), ttnn.bfloat16, ttnn.TILE_LAYOUT, self.mesh)

    def step(self) -> ttnn.Tensor:
        x = self.input
        for up, down in self.layers:
            hidden = ttnn.linear(ttnn.rms_norm(x), up, activation="gelu")
            x = ttnn.add(x, ttnn.linear(hidden, down))
        return x

    def capture(self) -> None:
        self.step()  # A capture needs its programs to be cached.
        self.trace = ttnn.begin_trace_capture(self.mesh, cq_id=0)
        self.output = self.step()
        ttnn.end_trace_capture(self.mesh, self.trace, cq_id=0)

    def serve(self, requests: queue.Queue[int]) -> None:
        while tokens := requests.get():
            prompt = ttnn.ones((BATCH, WIDTH), ttnn.bfloat16, ttnn.TILE_LAYOUT)
            ttnn.copy_host_to_device_tensor(prompt, self.input)
            for _ in range(tokens):
                ttnn.execute_trace(self.mesh, self.trace, cq_id=0, blocking=False)
            self.output.cpu()


def prefix_cache(mesh: ttnn.MeshDevice) -> ttnn.Tensor:
    return ttnn.zeros((BATCH, WIDTH), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--requests", type=int, default=20)
    parser.add_argument("--tokens", type=int, default=50, help="how many tokens each request gets")
    parser.add_argument("--late-cache", action="store_true", help="allocate the cache after the capture")
    options = parser.parse_args()

    mesh = ttnn.open_mesh_device(trace_region_size=8 << 20)
    model = Decoder(mesh, layers=4)
    cache = None if options.late_cache else prefix_cache(mesh)
    model.capture()
    if options.late_cache:
        cache = prefix_cache(mesh)

    requests: queue.Queue[int] = queue.Queue()
    worker = threading.Thread(target=model.serve, args=(requests,))
    worker.start()
    for tokens in [options.tokens] * options.requests + [0]:
        requests.put(tokens)
    worker.join()
    print(f"served {options.requests} requests")
    ttnn.release_trace(mesh, model.trace)
    del model, cache
    ttnn.close_mesh_device(mesh)


if __name__ == "__main__":
    main()
