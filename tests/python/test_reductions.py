"""Reductions, running totals, sorting, sets and products."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import weft
from twins import COMPLEX, INTEGERS, agree, close, quick, runs, same, sample

REAL = ["bool", *INTEGERS, "float16", "float32", "float64"]
WITH_NAN = np.array([[1, np.nan, -np.inf, np.nan], [0, -0.0, -2, -2], [np.inf, 5, 5, -1]], "float32")


@given(st.data(), hnp.array_shapes(min_dims=0, max_dims=4, max_side=6), st.sampled_from(REAL), st.booleans())
def test_reductions_over_any_axes(data, shape, dtype, keepdims):
    name = data.draw(st.sampled_from(["sum", "max", "min", "any", "all", "count_nonzero"]))
    axis = data.draw(st.none() | hnp.valid_tuple_axes(len(shape)))
    if runs(dtype):
        agree(lambda xp, x: getattr(xp, name)(x, axis=axis, keepdims=keepdims), sample(dtype, shape))


@pytest.mark.parametrize("dtype", quick(["float32", "int64", "uint8", "float64"], "float32"))
@pytest.mark.parametrize(("shape", "axis"), [((70_001,), 0), ((301, 9), 0), ((2, 1025, 3), 1), ((300, 5), 1)])
def test_long_axes(shape, axis, dtype):
    x = sample(dtype, shape)
    agree(lambda xp, x: [xp.sum(x, axis=axis), xp.argmax(x, axis=axis), xp.cumulative_sum(x, axis=axis)], x)
    agree(lambda xp, x: xp.argsort(x, axis=axis, stable=True), x)


@pytest.mark.long
def test_millions_of_elements():
    x = np.random.default_rng(0).integers(-1000, 1000, 3_000_001, "int32")
    agree(lambda xp, x: [xp.sum(x), xp.cumulative_sum(x), xp.sort(x), xp.argmin(x), x[x > 0]], x)
    agree(
        lambda xp, x: [x.T[::-1] + 1, x - xp.max(x, axis=1, keepdims=True), xp.sum(x, axis=0)],
        np.resize(x, (1501, 1001)),
    )


def test_nan_wins_extremes_and_sorts_last():
    agree(lambda xp, x: [getattr(xp, name)(x, axis=1) for name in ("max", "min", "argmax", "argmin", "sort")], WITH_NAN)
    same(weft.argsort(weft.asarray(WITH_NAN), descending=True), [[1, 3, 0, 2], [0, 1, 2, 3], [0, 1, 2, 3]])
    agree(lambda xp, x: xp.unique_counts(x).counts, WITH_NAN)


def test_statistics():
    x = np.random.default_rng(0).normal(100, 1, (5, 300)).astype("float32")
    exact = x.astype("float64")
    close(weft.mean(weft.asarray(x), axis=1), exact.mean(1), 9)  # A tree of sums over 300 terms is 9 deep.
    close(weft.std(weft.asarray(x), axis=1, correction=1), exact.std(1, ddof=1), 9)
    assert float(weft.mean(weft.asarray([1, 2, 3, 4]))) == 2.5
    assert float(weft.sum(weft.ones(4096, dtype=weft.float16))) == 4096
    same(weft.softmax(weft.asarray([1000.0, 1000, -np.inf])), [0.5, 0.5, 0])


def test_products_and_empty_axes():
    agree(
        lambda xp, x: [xp.prod(x, axis=1), xp.cumulative_prod(x, axis=1, include_initial=True)],
        sample("int64", (3, 7)) * 99,
    )
    agree(
        lambda xp, x: [xp.sum(x, axis=0), xp.prod(x, axis=0), xp.all(x), xp.cumulative_sum(x, axis=0), xp.sort(x)],
        np.ones((0, 3), "float32"),
    )
    agree(lambda xp, x: [xp.sum(x), xp.cumulative_sum(x)], sample("complex64", 9))


@pytest.mark.parametrize("dtype", quick(["float32", "int64", "int8", "float64"], "int64"))
def test_searching_and_sets(dtype):
    x, probes = sample(dtype, (7, 9)) * 30, sample(dtype, 11, 1) * 15
    agree(lambda xp, x: xp.unique_all(x), x)
    agree(
        lambda xp, a, b: [xp.searchsorted(a, b), xp.searchsorted(a, b, side="right"), xp.isin(b, a)],
        np.sort(x, None),
        probes,
    )
    same(weft.topk(weft.asarray(x), 3).values, np.sort(x)[:, :-4:-1])


def test_complex_numbers_sort_by_their_real_parts_first():
    agree(lambda xp, x: [xp.sort(x), *xp.unique_all(x)[1:]], sample("complex64", 60))


@pytest.mark.parametrize(
    "dtype", quick(["float32", "float16", "int8", "int64", "bool", "float64", *COMPLEX], "float32")
)
@pytest.mark.parametrize(
    "shapes",
    [
        ((5,), (5,)),
        ((3, 17), (17,)),
        ((2, 0), (0, 3)),
        ((2, 1, 19, 9), (3, 9, 18)),
        ((2, 65, 9), (2, 9, 70)),
        ((67, 70), (70, 61)),
        ((3, 400), (400, 301)),
    ],
)
def test_matmul(shapes, dtype):
    agree(lambda xp, a, b: a @ b, sample(dtype, shapes[0]), sample(dtype, shapes[1], 1))


@pytest.mark.long
def test_a_deep_matmul():
    agree(lambda xp, a: a @ a.T, sample("int32", (2, 200_000)))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ii", [(3, 3)]),
        ("iij->ji", [(3, 3, 2)]),
        ("bij,bjk->bki", [(2, 3, 4), (2, 4, 5)]),
        ("...j,...j", [(2, 1, 4), (3, 4)]),
        ("ij,jk,kl", [(2, 3), (3, 4), (4, 2)]),
        ("i,Z", [(2,), (3,)]),
    ],
)
def test_einsum(subscripts, shapes):
    agree(
        lambda xp, *operands: xp.einsum(subscripts, *operands),
        *(sample("int32", shape, i) for i, shape in enumerate(shapes)),
    )


def test_tensordot_and_vecdot():
    a, b = sample("complex64", (2, 3, 4)), sample("complex64", (4, 3, 2), 1)
    agree(
        lambda xp, a, b: [xp.tensordot(a, b, axes=([1, 0], [1, 2])), xp.tensordot(a, b, axes=1), xp.vecdot(a, b.T)],
        a,
        b,
    )


@pytest.mark.parametrize("dtype", quick(["float32", "float64", *COMPLEX], "float32"))
@pytest.mark.parametrize("shapes", [((2,), (2, 3)), ((2, 3), (2,)), ((0, 3), (2, 2)), ((2, 3, 2), (3, 1, 5))])
def test_kron(shapes, dtype):
    agree(lambda xp, a, b: xp.kron(a, b), sample(dtype, shapes[0]), sample(dtype, shapes[1], 1))
