"""A model whose KV cache is sized for its longest context. At the default one it does not fit an n150.

ttmem fit --mock n150 -o model.ttmem -- python examples/long_context.py
ttmem advise model.ttmem
ttmem fit --mock n150 --vary CONTEXT=1024..131072:1024 -- python examples/long_context.py --context {CONTEXT}
"""

import argparse

import ttnn

VOCABULARY = 128256
WIDTH = 2048
HEADS = 16
HEAD_WIDTH = WIDTH // HEADS
LAYERS = 16
PROMPT = 512


def weight(mesh: ttnn.MeshDevice, rows: int, columns: int) -> ttnn.Tensor:
    return ttnn.empty((rows, columns), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)


class Layer:
    def __init__(self, mesh: ttnn.MeshDevice, context: int) -> None:
        self.qkv = weight(mesh, WIDTH, 3 * WIDTH)
        self.out = weight(mesh, WIDTH, WIDTH)
        self.k_cache = ttnn.empty((1, HEADS, context, HEAD_WIDTH), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        self.v_cache = ttnn.empty((1, HEADS, context, HEAD_WIDTH), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)

    def prefill(self, x: ttnn.Tensor) -> ttnn.Tensor:
        qkv = ttnn.linear(ttnn.rms_norm(x), self.qkv)
        query, key, value = ttnn.experimental.nlp_create_qkv_heads(
            qkv, num_heads=HEADS, transpose_k_heads=False
        )
        ttnn.fill_cache(self.k_cache, ttnn.typecast(key, self.k_cache.dtype), 0)
        ttnn.fill_cache(self.v_cache, ttnn.typecast(value, self.v_cache.dtype), 0)
        heads = ttnn.transformer.scaled_dot_product_attention(query, key, value, is_causal=True)
        return ttnn.add(x, ttnn.linear(ttnn.experimental.nlp_concat_heads(heads), self.out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--context", type=int, default=131072, help="how many tokens the cache holds")
    options = parser.parse_args()

    mesh = ttnn.open_mesh_device()
    checkpoint = weight(mesh, WIDTH, VOCABULARY)
    head = ttnn.typecast(checkpoint, ttnn.bfloat8_b)
    layers = [Layer(mesh, options.context) for _ in range(LAYERS)]
    for _ in range(2):
        x = ttnn.zeros((1, 1, PROMPT, WIDTH), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        for layer in layers:
            x = layer.prefill(x)
        ttnn.linear(x[:, :, -1:, :], head).cpu()
    ttnn.close_mesh_device(mesh)


if __name__ == "__main__":
    main()
