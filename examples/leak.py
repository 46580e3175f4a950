"""A serving loop that keeps a tensor from every request, by mistake.

ttmem run --mock n150 -o leak.ttmem -- python examples/leak.py
ttmem leaks leak.ttmem
"""

import argparse
import time

import ttnn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--interval", type=float, default=0.01, help="seconds between requests")
    options = parser.parse_args()

    device = ttnn.open_device(device_id=0)
    weights = ttnn.rand((1024, 1024), device=device, dtype=ttnn.bfloat16)
    history = []
    for _ in range(options.requests):
        request = ttnn.rand((256, 1024), device=device, dtype=ttnn.bfloat16)
        logits = ttnn.linear(request, weights)
        scores = ttnn.softmax(logits, dim=-1)
        history.append(scores)  # Meant for a log, but the tensor stays on the chip.
        time.sleep(options.interval)
    print(f"served {len(history)} requests")
    ttnn.close_device(device)


if __name__ == "__main__":
    main()
