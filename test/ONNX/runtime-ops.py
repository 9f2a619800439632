# RUN: %pytest %s
"""ONNX Runtime's own ops give its results."""

import numpy as np
import pytest
from graphs import RANDOM, Graph, check, floats, integers

import autosched


def test_fused_layers():
    g = Graph()
    x, skip = g.input("x", ["n", "t", 16]), g.input("skip", ["n", "t", 16])
    norm = g.ms_SkipLayerNormalization(x, skip, *floats(3, 16), outputs=4, epsilon=1e-3)
    rms = g.ms_SkipSimplifiedLayerNormalization(x, skip, floats(16), outputs=4)
    for node in g.nodes:
        node.output[1:3] = "", ""
    ys = [
        *norm[::3],
        *rms[::3],
        g.SimplifiedLayerNormalization(x, floats(16), axis=-1, epsilon=1e-2),
        g.ms_Gelu(x),
        g.ms_BiasGelu(x, floats(16)),
        g.ms_FastGelu(x, floats(16)),
        g.ms_QuickGelu(x, alpha=1.3),
        g.ms_FusedMatMul(x, skip, alpha=0.5, transB=1),
        g.ms_DynamicQuantizeMatMul(
            x, integers(np.uint8, 16, 8), floats(8) / 99, None, floats(8)
        ),
    ]
    check(g.model(*ys), {"x": floats(2, 3, 16), "skip": floats(2, 3, 16)})


@pytest.mark.parametrize(
    ("bits", "depth", "zeros"),
    [
        (4, 96, None),
        (4, 96, "packed"),
        (4, 72, "float"),
        (8, 64, "packed"),
        (2, 64, None),
    ],
)
def test_packed_products(bits, depth, zeros):
    g, blocks = Graph(), -(-depth // 32)
    offsets = {
        "packed": integers(np.uint8, 24, -(-blocks * bits // 8)),
        "float": floats(24, blocks) + 8,
    }.get(zeros)
    weights = integers(np.uint8, 24, blocks, 4 * bits), floats(24 * blocks) / 2**bits
    x, sizes = g.input("x", ["m", depth]), {"K": depth, "N": 24, "block_size": 32}
    model = g.model(
        g.ms_MatMulNBits(x, *weights, offsets, None, floats(24), bits=bits, **sizes)
    )
    check(model, {"x": floats(1, depth)}, {"x": floats(19, depth)})
    assert any("autosched.unpacks" in task.mlir for task in autosched.tasks(model))


def test_a_packed_embedding():
    g = Graph()
    table, index = integers(np.uint8, 9, 32), g.input("index", ["n", 3], np.int64)
    ys = [
        g.ms_GatherBlockQuantized(table, index, floats(9, 4), zeros, block_size=16)
        for zeros in (None, integers(np.uint8, 9, 2))
    ]
    check(g.model(*ys), {"index": RANDOM.integers(-9, 9, (2, 3))})


@pytest.mark.parametrize(
    "settings",
    [
        {"do_rotary": 1},
        {
            "do_rotary": 1,
            "rotary_interleaved": 1,
            "local_window_size": 3,
            "softcap": 2.0,
        },
    ],
)
def test_grouped_queries_fill_and_extend_a_cache(settings):
    g = Graph()
    x, mask = g.input("x", ["n", "t", 128]), g.input("mask", ["n", "all"], np.int32)
    caches = [g.input(name, ["n", 2, "past", 16]) for name in ("keys", "values")]
    last = g.Sub(g.ReduceSum(mask, [1], keepdims=0), np.int32(1))
    total = g.Cast(g.Gather(g.Shape(mask), 1), to=6)
    ys = g.ms_GroupQueryAttention(
        *(x, None, None, *caches, last, total, floats(16, 8), floats(16, 8)),
        num_heads=4,
        kv_num_heads=2,
        outputs=3,
        **settings,
    )

    def feed(count, past, lengths):
        mask = np.arange(count + past) < np.array(lengths)[:, None]
        keys, values = floats(2, len(lengths), 2, past, 16)
        x = floats(len(lengths), count, 128)
        return {"x": x, "mask": np.int32(mask), "keys": keys, "values": values}

    check(g.model(*ys), feed(5, 0, [5, 5]), feed(1, 6, [7, 4]), feed(3, 9, [12]))


def test_attention_with_padding_and_a_past():
    g = Graph()
    q, k, v = (g.input(name, ["n", "t", 32]) for name in "qkv")
    mask, lengths = (
        g.input("mask", ["n", "all"], np.int32),
        g.input("lengths", ["n"], np.int32),
    )
    past, bias = (
        g.input("past", ["n", 2, "past", 16]),
        g.input("bias", [1, 2, "t", "all"]),
    )
    ys = [
        *g.ms_MultiHeadAttention(
            q, k, v, floats(96), mask, bias, past, past, num_heads=2, outputs=3
        ),
        g.ms_MultiHeadAttention(q, k, v, num_heads=4, unidirectional=1, scale=0.5),
        g.ms_Attention(q, floats(32, 96) / 4, floats(96), lengths, num_heads=2),
        g.ms_RotaryEmbedding(q, [2], floats(16, 8), floats(16, 8)),
    ]
    feed = {name: floats(2, 9, 32) for name in "qkv"}
    feed |= {"past": floats(2, 2, 3, 16), "bias": floats(1, 2, 9, 12)}
    feed |= {"mask": np.int32(floats(2, 12) < 1), "lengths": np.int32([9, 4])}
    check(g.model(*ys), feed)


def test_embeddings_and_their_norm():
    g = Graph()
    words, segments, mask = (
        g.input(x, ["n", "t"], np.int32) for x in ("a", "b", "mask")
    )
    tables = floats(9, 16), floats(8, 16), floats(2, 16), *floats(2, 16)
    ys = g.ms_EmbedLayerNormalization(words, segments, *tables, mask, outputs=2)
    feed = {
        "a": [[3, 1, 8], [0, 2, 2]],
        "b": [[0, 1, 1]] * 2,
        "mask": [[1, 1, 0], [1] * 3],
    }
    check(g.model(*ys), {name: np.int32(x) for name, x in feed.items()})
