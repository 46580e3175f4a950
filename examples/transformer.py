"""A small decoder-only transformer in ttnn ops: weights, a prefill, then decoding with a growing KV cache.

Each chip of the board holds the whole model and serves one sequence. The weights are random.

    ttmem run --mock t3000 -- python examples/transformer.py --tokens 300
"""

import argparse
import sys

import ttnn

VOCABULARY = 32000
WIDTH = 2048
HEADS = 16
HEAD_WIDTH = WIDTH // HEADS
CACHE_PAGE = 128  # The KV cache grows by this many tokens at a time.


def weight(mesh: ttnn.MeshDevice, rows: int, columns: int) -> ttnn.Tensor:
    return ttnn.rand((rows, columns), device=mesh, dtype=ttnn.bfloat16, low=-0.02, high=0.02)


class Layer:
    def __init__(self, mesh: ttnn.MeshDevice) -> None:
        self.qkv = weight(mesh, WIDTH, 3 * WIDTH)
        self.out = weight(mesh, WIDTH, WIDTH)
        self.up = weight(mesh, WIDTH, 4 * WIDTH)
        self.down = weight(mesh, 4 * WIDTH, WIDTH)
        self.keys: ttnn.Tensor = None
        self.values: ttnn.Tensor = None

    def prefill(self, x: ttnn.Tensor) -> ttnn.Tensor:
        query, self.keys, self.values = self.project(x)
        heads = ttnn.transformer.scaled_dot_product_attention(query, self.keys, self.values, is_causal=True)
        return self.feed_forward(x, heads)

    def decode(self, x: ttnn.Tensor, position: int) -> ttnn.Tensor:
        if position == self.keys.shape[2]:
            page = [(0, 0), (0, 0), (0, CACHE_PAGE), (0, 0)]
            self.keys = ttnn.pad(self.keys, page, 0)
            self.values = ttnn.pad(self.values, page, 0)
        query, key, value = self.project(x)
        ttnn.update_cache(self.keys, key, position)
        ttnn.update_cache(self.values, value, position)
        heads = ttnn.transformer.scaled_dot_product_attention_decode(
            ttnn.transpose(query, 1, 2), self.keys, self.values, cur_pos=[position]
        )
        return self.feed_forward(x, ttnn.transpose(heads, 1, 2))

    def project(self, x: ttnn.Tensor) -> tuple[ttnn.Tensor, ...]:
        qkv = ttnn.linear(ttnn.rms_norm(x), self.qkv)
        return tuple(ttnn.experimental.nlp_create_qkv_heads(qkv, num_heads=HEADS, transpose_k_heads=False))

    def feed_forward(self, x: ttnn.Tensor, heads: ttnn.Tensor) -> ttnn.Tensor:
        x = ttnn.add(x, ttnn.linear(ttnn.experimental.nlp_concat_heads(heads), self.out))
        hidden = ttnn.linear(ttnn.rms_norm(x), self.up, activation="gelu")
        return ttnn.add(x, ttnn.linear(hidden, self.down))


class Transformer:
    def __init__(self, mesh: ttnn.MeshDevice, layers: int = 4) -> None:
        self.mesh = mesh
        self.embedding = ttnn.to_layout(weight(mesh, VOCABULARY, WIDTH), ttnn.ROW_MAJOR_LAYOUT)
        self.layers = [Layer(mesh) for _ in range(layers)]
        self.head = weight(mesh, WIDTH, VOCABULARY)
        self.position = 0

    def prefill(self, length: int = 512) -> ttnn.Tensor:
        """Reads a prompt of whole cache pages, and returns the first new token."""
        x = self.embed(ttnn.ones((1, length), ttnn.uint32, ttnn.ROW_MAJOR_LAYOUT, self.mesh))
        for layer in self.layers:
            x = layer.prefill(x)
        self.position = length
        return self.pick(x[:, :, length - 1 :, :])

    def decode(self, token: ttnn.Tensor) -> ttnn.Tensor:
        x = self.embed(token)
        for layer in self.layers:
            x = layer.decode(x, self.position)
        self.position += 1
        return self.pick(x)

    def embed(self, tokens: ttnn.Tensor) -> ttnn.Tensor:
        return ttnn.unsqueeze_to_4D(ttnn.embedding(tokens, self.embedding, layout=ttnn.TILE_LAYOUT))

    def pick(self, x: ttnn.Tensor) -> ttnn.Tensor:
        logits = ttnn.untilize(ttnn.linear(ttnn.rms_norm(x), self.head))
        return ttnn.reshape(ttnn.argmax(logits, dim=-1), (1, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tokens", type=int, default=300, help="how many tokens to generate")
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--hold", action="store_true", help="keep the memory until Enter is pressed")
    options = parser.parse_args()

    mesh = ttnn.open_mesh_device()
    model = Transformer(mesh, options.layers)
    token = model.prefill()
    for _ in range(options.tokens):
        token = model.decode(token)
    print(f"generated {options.tokens} tokens on each of {mesh.get_num_devices()} chips", flush=True)
    if options.hold:
        sys.stdin.readline()
    del model, token
    ttnn.close_mesh_device(mesh)


if __name__ == "__main__":
    main()
