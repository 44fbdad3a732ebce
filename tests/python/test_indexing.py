"""Creation, manipulation, subscripts and assignment."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import weft
from twins import agree, quick, same, sample

SHAPES = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6)
ONE_OF_EACH_SIZE = st.sampled_from(["bool", "int8", "float16", "float32", "int64", "complex64"])
INDICES = np.array([[2, -1], [0, 1]])
MASK = sample("bool", (3, 4))
KEYS = [
    np.s_[INDICES],
    np.s_[:, INDICES, 1],
    np.s_[INDICES, :, [0, -2]],
    np.s_[1, ::-1, [4, 0]],
    np.s_[:, [0, 1], ..., [1, 2]],
    np.s_[None, ..., [3]],
    np.s_[MASK],
    np.s_[MASK, 1:3],
    np.s_[:, MASK[0]],
    np.s_[MASK & False],
    np.s_[True],
    np.s_[[]],
]


def assigned(xp, x, key, value):
    x = xp.asarray(x, copy=True)
    x[key] = value
    return x


@given(st.data(), SHAPES, ONE_OF_EACH_SIZE)
def test_slices(data, shape, dtype):
    x = sample(dtype, shape)
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    agree(lambda xp, x, value: [x[key], assigned(xp, x, key, value)], x, sample(dtype, x[key].shape, 1))


@pytest.mark.parametrize("key", KEYS)
def test_index_arrays_and_masks(key):
    agree(lambda xp, x: [x[key], assigned(xp, x, key, -1)], np.arange(60).reshape(3, 4, 5))


def test_assignment_has_value_semantics():
    d = weft.asarray([1, 2, 4, 8])
    doubled, tail, alias = d * 2, d[1:], d
    d[1:] -= d[:-1]
    same(alias, [1, 1, 2, 4])
    same(doubled, [2, 4, 8, 16])
    same(tail, [2, 4, 8])
    a = weft.reshape(weft.arange(4), (2, 2))
    a += a.T
    a[a > 4] = 9
    same(a, [[0, 3], [3, 9]])
    with pytest.raises(TypeError, match="cannot store float32"):
        a /= 2


def test_assignment_to_a_large_array_spares_whatever_shares_it():
    x, expected = weft.arange(70_000), np.arange(70_000)
    for step in range(6):
        before = expected.copy()
        kept = [weft.asarray(x, copy=True), x * 1, weft.reshape(x, (2, -1)), None, None, None][step]
        for target in (x, expected):
            target[step] += 5
            target[-9:] = target[:9] * 2
        same(weft.take(weft.arange(70_000), x[:3]), expected[:3])
        same(x, expected)
        if kept is not None:
            same(weft.reshape(kept, -1), before)
    weft.take(x, x)
    x[0] = 70_000
    weft.eval(x)
    with pytest.raises(IndexError, match="index 70000"):
        weft.take(x, x)


@pytest.mark.parametrize("key", [np.s_[1::2, ::-3], np.s_[...]])
def test_a_view_is_scaled_into_a_strided_destination(key):
    def scaled(xp, x, y):
        y = xp.asarray(y, copy=True)
        y[key] = x.T[key] * 2 + 1
        y[key] = y[key] * 3 - 1
        return y

    agree(scaled, sample("float32", (260, 270)), sample("float32", (270, 260), 1))


@pytest.mark.parametrize("dtype", quick(["float32", "float16", "int64"], "float32"))
def test_a_large_update_spares_whatever_shares_its_operand(dtype):
    side = int((2**24 / np.dtype(dtype).itemsize) ** 0.5) | 1

    def updated(xp, host):
        x = xp.asarray(host, copy=True)
        results = []
        for step in range(5):
            half_done = x * 2 if step == 0 else x + 1
            if step < 2:
                results.append(half_done if step == 0 else x)
            x = half_done - (x.T if step == 2 else host[0] if step == 3 else x * 3)
            del half_done
            if xp is weft:
                weft.eval(x)
        return [y[::97, ::-89] for y in (*results, x)]

    agree(updated, sample(dtype, (side + 2, side + 2)))


def test_index_expressions_within_known_bounds_need_no_wait():
    x = weft.arange(8) * 10
    ids = weft.asarray([[9, 2], [31, 4]])
    for indices in (lambda: ids & 7, lambda: ids.T % 8, lambda: ids >> 2, lambda: weft.arange(4) * 2 - 7):
        same(weft.compile(lambda x, indices=indices: x[indices()])(x), np.asarray(x)[np.asarray(indices())])
    for wrong in (ids & 15, ids // 3, weft.astype(weft.asarray([250], dtype=weft.uint32), weft.int8) * 2):
        with pytest.raises(IndexError):
            x[wrong]


def test_a_broadcast_is_read_only():
    x = weft.broadcast_to(weft.arange(3), (2, 3))
    with pytest.raises(ValueError, match="read-only"):
        x[0, 0] = 9
    with pytest.raises(ValueError, match="read-only"):
        x += 1
    same(assigned(weft, x, (0, 0), 9), [[9, 1, 2], [0, 1, 2]])


def test_an_upload_is_a_copy():
    host = np.ones(3, "float32")
    x = weft.asarray(host) + 1
    host[:] = 7
    same(x, [2, 2, 2])


def test_manipulation():
    def rearranged(xp, x):
        return [
            xp.flip(x, axis=(0, 2)),
            xp.roll(x, (1, -7), axis=(0, 2)),
            xp.roll(x, 5),
            xp.moveaxis(x, (0, 1), (-1, 0)),
            xp.tile(x, (2, 1, 1, 3)),
            xp.repeat(x, 2, axis=1),
            xp.repeat(x, xp.asarray([2, 0, 1]), axis=1),
            xp.stack([x] * 6, axis=-1),
            xp.concat([x, x[0]], axis=None),
            xp.squeeze(xp.expand_dims(x, axis=-2), axis=2),
            xp.expand_dims(x, axis=(-1, 0)),
            xp.unstack(x, axis=1)[2],
            xp.tril(x, k=1),
            xp.triu(x.mT, k=-1),
            xp.take(x, xp.asarray([-1, 0]), axis=2),
            xp.take_along_axis(x, xp.asarray([[[2], [-3]]]), axis=1),
            xp.diff(x, n=2, prepend=x),
            xp.clip(x, -1, 2),
            *xp.nonzero(x),
        ]

    agree(rearranged, sample("int16", (2, 3, 5)))


def test_creation():
    def created(xp):
        return [
            xp.arange(10, -3, -4),
            xp.arange(0.5, 2, 0.25),
            xp.arange(3, 3),
            xp.arange(2**62, 2**62 + 3, dtype=xp.int64),
            xp.linspace(0, 1, 5),
            xp.linspace(0, 1j, 4, endpoint=False),
            xp.eye(3, 4, k=1),
            xp.full((2, 1), 2**64 - 1, dtype=xp.uint64),
            xp.ones_like(xp.zeros((0, 3))),
            *xp.meshgrid(xp.arange(2), xp.arange(3), xp.arange(4)),
        ]

    agree(created)


@pytest.mark.parametrize(
    ("fails", "error", "message"),
    [
        (lambda x: x[3], IndexError, "index 3 is outside an axis of size 3"),
        (lambda x: x[:, [0, -5]], IndexError, "index -5 is outside an axis of size 4"),
        (lambda x: weft.take(x, weft.asarray([2**32], dtype=weft.int64), axis=0), IndexError, "index 4294967296"),
        (lambda x: x[0, 0, 0], IndexError, r"3 indices are too many for the shape \[3, 4\]"),
        (lambda x: x[x[0] > 0], IndexError, r"mask of shape \[4\]"),
        (lambda x: x[1.5], IndexError, "1.5 cannot be an index"),
        (lambda x: x[x], TypeError, "must be integers, not float32"),
        (lambda x: x + x.T, ValueError, r"\[3, 4\] and \[4, 3\]"),
        (lambda x: x @ x, ValueError, r"\[3, 4\] and \[3, 4\]"),
        (lambda x: weft.sum(x, axis=2), ValueError, "no axis 2"),
        (lambda x: weft.sum(x, axis=(0, -2)), ValueError, "repeat"),
        (lambda x: weft.max(x[:0]), ValueError, "no extreme"),
        (lambda x: x & x, TypeError, "bitwise_and is not supported for float32"),
    ],
)
def test_errors_name_the_values(fails, error, message):
    with pytest.raises(error, match=message) as caught:
        fails(weft.ones((3, 4)))
    assert isinstance(caught.value, weft.Error)
