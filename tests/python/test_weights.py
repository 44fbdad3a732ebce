"""Quantised weights, their products, and embeddings."""

import gguf
import numpy as np
import pytest
from scipy import stats

import weft
from twins import quick, same, sample

ACTIVATIONS = {
    None: lambda y: y,
    "squared_relu": lambda y: np.maximum(y, 0) ** 2,
    "tanh": np.tanh,
    "stable_exp": lambda y: np.exp(-np.exp(y)),
    "opposite_exp": lambda y: -np.exp(y),
    "softplus": lambda y: np.logaddexp(y, 0),
    "sigmoid": lambda y: 1 / (1 + np.exp(-y)),
    "silu": lambda y: y / (1 + np.exp(-y)),
}
OWN_BOOK = np.random.default_rng(3).permutation(np.linspace(-1, 1, 16) ** 3).astype("float32")


def quantiles(distribution, offset):
    """Eight positive levels, seven negative ones and zero, as in the QLoRA paper."""
    positive, negative = (distribution.ppf(np.linspace(offset, 0.5, count + 1)[:-1]) for count in (8, 7))
    return np.sort([*positive, 0, *-negative]) / positive[0]


BOOKS = {
    "nf4": quantiles(stats.norm, 0.9677083),
    "sf4": quantiles(stats.t(5), 1 - (1 / 32 + 1 / 30) / 2),
    "own": OWN_BOOK,
}


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def quantized(w, name):
    """The weights, and what their format's definition makes of them."""
    if name == "int8":
        blocks = w.astype(float).reshape(-1, 128)
        low, high = (end(blocks, axis=1, keepdims=True).astype("float16").astype(float) for end in (np.min, np.max))
        step = (high - low) / 255
        levels = np.clip(np.round((blocks - low) / np.where(step == 0, 1, step)), 0, 255)
        return weft.quantize(w, name), (low + levels * step).reshape(w.shape)
    blocks = w.astype(float).reshape(-1, 64)
    levels = np.abs(blocks).max(1)[:, None, None] * BOOKS[name]
    nearest = np.take_along_axis(levels, np.abs(blocks[..., None] - levels).argmin(2)[:, None], 2)
    q = weft.quantize(w, "nf4", code_book=OWN_BOOK) if name == "own" else weft.quantize(w, name)
    return q, nearest.reshape(w.shape)


@pytest.mark.parametrize("name", [*BOOKS, "int8"])
def test_each_weight_takes_its_nearest_level(name):
    w = normal(13, 256)
    w[1, :128] = 0
    q, expected = quantized(w, name)
    np.testing.assert_allclose(weft.dequantize(q), expected, atol=2e-6)


@pytest.mark.long
def test_weights_larger_than_one_binding():
    rows = weft.current_device().max_binding_bytes // 4096 + 9
    if rows > 100_000:
        pytest.skip("the matrix would take too much memory")
    row = normal(1, 4096)
    q = weft.quantize(weft.broadcast_to(weft.asarray(row), (rows, 4096)), "int8")
    same(weft.take(q, weft.asarray([0, -1])), np.tile(weft.dequantize(weft.quantize(row, "int8")), (2, 1)))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((np.full((1, 64), np.nan, "f"), "nf4"), {}, "not finite"),
        ((np.full((1, 128), 1e6, "f"), "int8"), {}, "too large for int8"),
        ((np.ones((2, 50), "f"), "sf4"), {}, "2 rows of 50 weights"),
        ((np.ones((2, 64), "f"), "nf4"), {"code_book": [0, 1]}, r"16 finite levels, not \[0, 1\]"),
        ((np.ones((2, 64), "f"), "q8_0"), {"code_book": OWN_BOOK}, "only nf4"),
    ],
)
def test_quantize_names_what_is_wrong(arguments, options, message):
    with pytest.raises((weft.Error, ValueError), match=message):
        weft.quantize(*arguments, **options)


@pytest.mark.parametrize(
    "case",
    quick(
        [
            (name, dtype, tokens, activation)
            for i, activation in enumerate(ACTIVATIONS)
            for name in [*BOOKS, "int8"]
            for dtype, tokens in [("float32", 1 + i % 2 * 8), ("float16", 9 - i % 2 * 8)]
        ],
        ("nf4", "float16", 9, None),
        ("own", "float32", 9, "silu"),
        ("sf4", "float32", 1, "tanh"),
        ("int8", "float16", 1, "softplus"),
    ),
    ids=str,
)
def test_batched_products_of_views(case):
    name, dtype, tokens, activation = case
    q, w = quantized(normal(24, 128) / 8, name)
    whole = normal(130, 2 * tokens, 2).astype(dtype)
    x = whole[2:, ::2].T.astype(float)
    y = weft.quantized_matmul(weft.asarray(whole)[2:, ::2].T, q, activation)
    assert (y.dtype.name, y.shape) == (dtype, (2, tokens, 24))
    # Each term errs by at most half a step of x's 8 bits, or by the rounding of both factors to f16.
    step = np.abs(x).max() / 254 if name == "int8" else 0
    error = (step + np.abs(x) * 2**-9) @ np.abs(w.T)
    values = [ACTIVATIONS[activation](x @ w.T + shift * error) for shift in np.linspace(-1, 1, 5)]
    slack = np.abs(values[2]) * np.finfo(dtype).eps * 8 + 1e-6
    assert np.all((np.min(values, 0) - slack <= np.asarray(y)) & (np.asarray(y) <= np.max(values, 0) + slack))


def test_quantize_matches_gguf():
    w = np.random.default_rng(0).normal(size=(9, 64)).astype("float32")
    q, kind = weft.quantize(weft.asarray(w), "q8_0"), gguf.GGMLQuantizationType.Q8_0
    expected = gguf.dequantize(gguf.quantize(w, kind), kind)
    same(weft.dequantize(q), expected)
    same(weft.take(q, weft.asarray([8, -9])), expected[[8, 0]])
    with pytest.raises(IndexError, match="index 9"):
        weft.take(q, weft.asarray([9]))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_join_the_product(activation):
    x, w = sample("float32", (2, 1, 32)) / 8, sample("float32", (8, 32), 1) / 8
    y = weft.quantized_matmul(weft.asarray(x), weft.quantize(w, "f16"), activation)
    assert len(weft.explain(y)) == 1
    np.testing.assert_allclose(y, ACTIVATIONS[activation](x.astype(float) @ w.T), rtol=1e-5)


def table_of(kind):
    host = normal(50, 64)
    if kind in ("float32", "float16"):
        return weft.asarray(host.astype(kind)), host.astype(kind).astype("float32")
    q = weft.quantize(host, kind)
    return q, np.asarray(weft.dequantize(q))


def embed(table, positions, ids, places, mode="raise"):
    tokens = weft.astype(weft.take(table, ids, axis=0, mode=mode), weft.float32)
    return tokens * 8 + weft.take(positions, places, axis=0, mode=mode)


@pytest.mark.parametrize("kind", quick(["float32", "float16", "nf4", "q8_0"], "float16", "nf4"))
@pytest.mark.parametrize("layout", ["padded", "packed", "ring"])
def test_embed_is_one_kernel(layout, kind):
    (table, rows), positions = table_of(kind), normal(5, 64)
    ids, places = np.random.default_rng(0).integers(0, 50, (3, 5), "int32"), np.arange(5, dtype="int32")
    if layout == "padded":
        arguments = weft.asarray(ids), weft.arange(5)
    elif layout == "packed":
        ids, places = ids.ravel()[:8], np.array([0, 1, 2, 0, 0, 1, 2, 3], "int32")
        words = weft.asarray(places << 16 | ids)
        arguments = words & 0xFFFF, words >> 16
    else:  # The step is on the GPU too, so no id passes through the host.
        step = weft.asarray(2)
        arguments = weft.where(step == 0, 7, weft.take(weft.asarray(ids), step - 1, axis=0, mode="clip")), step
        ids, places = ids[1], 2
    for mode in ("clip", "raise"):
        y = embed(table, weft.asarray(positions), *arguments, mode)
        assert len(weft.explain(y)) == 1
        same(y, rows[ids] * 8 + positions[places])


@pytest.mark.parametrize("kind", ["float16", "nf4"])
def test_embed_refuses_an_id_out_of_range(kind):
    table, positions = table_of(kind)[0], weft.zeros((5, 64))
    with pytest.raises(IndexError, match="index 50 is outside an axis of size 50"):
        embed(table, positions, weft.asarray([1 << 16 | 50]) & 0xFFFF, weft.arange(1))
    with pytest.raises(IndexError, match="index 5 is outside an axis of size 5"):
        embed(table, positions, weft.arange(6), weft.arange(6))
