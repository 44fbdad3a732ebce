"""Sizes around each kernel's tiles, sizes as data, and arrays larger than one binding."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import weft
from twins import agree, quick, same, sample

# A team's, a workgroup's and a run's share of a row, in the scan and in the sort.
EDGES = [1, 7, 56, 128, 1792, 3840, 4 * 1792, 2 * 3840, 16384]
LENGTHS = st.builds(lambda edge, shift: max(edge + shift, 1), st.sampled_from(EDGES), st.integers(-2, 2))
EXPRESSIONS = {
    "transpose": lambda x: x.T + x[0, 0],
    "add a row": lambda x: x[1:] + x[0],
    "kron": lambda x: weft.kron(x[:, :60], x[:5, :7]),
    "softmax": weft.softmax,
    "sum": weft.sum,
    "sum of columns": lambda x: weft.sum(x, axis=0),
    "argmax": lambda x: weft.argmax(x, axis=1),
    "cumsum": lambda x: weft.cumulative_sum(x, axis=1),
    "gather": lambda x: x[weft.arange(9) * 3],
    "sort": weft.sort,
    "matmul": lambda x: x @ x[:-1].T,
}


def distinct(shape, seed=0):
    return np.random.default_rng(seed).integers(-3000, 3000, shape, "int32")


@pytest.fixture(scope="module", params=[200, 1100])
def matrices(request):
    shapes = np.random.default_rng(0).integers(request.param, request.param + 300, (30, 2))
    return [weft.asarray(np.zeros(shape, "float32")) for shape in shapes]


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_a_few_shaders_serve_all_sizes(name, matrices):
    """They differ by such things as whether rows are whole quads."""
    shaders = {kernel.wgsl for x in matrices for kernel in weft.explain(EXPRESSIONS[name](x))}
    assert len(shaders) <= (8 if name == "sum" else 4)  # A whole sum has two levels.


@pytest.mark.parametrize("size", [0, 1, 2**21 - 1, 2**21, 2**21 + 1, 5 * 2**21 + 3])
def test_transfers_in_pieces_keep_every_byte(size):
    x = np.random.default_rng(size).integers(0, 256, size, "uint8")
    assert np.array_equal(np.asarray(weft.asarray(x)), x)


def test_a_cached_expression_takes_new_scalars():
    x, wide = weft.asarray([1.0, 2.0]), weft.asarray(np.array([1, 2]))
    for a, b in [(2, 3), (3, 2), (5, 5), (7, -1), (0, 0)]:
        same(x * a + b, [a + b, 2 * a + b])
        # Eight of these do not fit among a kernel's parameters.
        same(sum((a + i * 2**33 for i in range(8)), wide + b), np.array([1, 2]) + b + 8 * a + 28 * 2**33)


@given(LENGTHS, st.sampled_from([1, 3, 9]), st.booleans())
def test_reductions_and_running_totals(length, others, down_columns):
    axis = 0 if down_columns else 1
    x = distinct((length, others) if down_columns else (others, length))
    agree(lambda xp, x: [getattr(xp, name)(x, axis=axis) for name in ("sum", "min", "argmax", "cumulative_sum")], x)


def check_sorts(rows, length, descending):
    x = (distinct((rows, length)) % 41 - 20).astype("float32") / 2
    x[:, ::5] *= np.random.default_rng(0).random(x[:, ::5].shape, "float32")
    x[:, ::3] *= -1  # Which makes zeros of both signs.
    order = np.argsort(-x if descending else x, stable=True)
    same(weft.argsort(weft.asarray(x), descending=descending), order)
    values = np.asarray(weft.sort(weft.asarray(x), descending=descending))
    assert values.tobytes() == np.take_along_axis(x, order, 1).tobytes()


@pytest.mark.parametrize("descending", quick([False, True], False))
@given(st.sampled_from([1, 3]), LENGTHS)
def test_sorts_are_stable(descending, rows, length):
    check_sorts(rows, length, descending)


@pytest.mark.parametrize("case", quick([(1, 0, False), (2, 4099, True)], (2, 4099, True)), ids=str)
def test_long_rows_are_sorted_by_digits(case):
    rows, extra, descending = case
    check_sorts(rows, (2**17 if weft.current_device().kind == "software" else 2**21) + extra, descending)


@pytest.mark.parametrize("dtype", quick(["bool", "int8", "uint16", "int32", "uint32", "float16", "bfloat16"], "int8"))
def test_sorts_of_each_type(dtype):
    x = sample(dtype, 99)
    same(weft.sort(weft.asarray(x)), np.sort(x))


@pytest.mark.parametrize("dtype", quick(["float32", "float16", "uint8", "int64"], "float32"))
@pytest.mark.parametrize("shape", [(32, 32), (33, 67), (100, 36), (3, 35, 34)])
def test_transposes(shape, dtype):
    agree(lambda xp, x: [x.mT + 1, x.T[::-1]], distinct(shape).astype(dtype))


@settings(max_examples=12)
@given(st.lists(st.sampled_from([3, 17, 64, 65, 129, 400]), min_size=3, max_size=3), st.booleans(), st.booleans())
def test_products(sizes, turn_a, turn_b):
    rows, depth, columns = sizes
    a = sample("float32", (depth, rows) if turn_a else (rows, depth))
    b = sample("float32", (columns, depth) if turn_b else (depth, columns), 1)
    agree(lambda xp, a, b: (a.T if turn_a else a) @ (b.T if turn_b else b), a, b)


def test_products_with_large_tiles_or_a_split_depth():
    agree(lambda xp, a, b: a @ b, sample("float32", (130, 129, 9)), sample("float32", (130, 9, 70), 1))
    agree(lambda xp, a: a @ a.mT, sample("float32", (2, 10, 2001)))


def test_a_large_product_of_halves():
    a, b = sample("float16", (700, 650)) / 4, sample("float16", (650, 630), 1) / 4
    same(weft.asarray(a) @ weft.asarray(b), (a.astype("float32") @ b.astype("float32")).astype("float16"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_infinity_stays_in_its_row_of_a_product():
    a = np.ones((20, 21), "float32")
    a[3, -1] = np.inf
    agree(lambda xp, a, b: a @ b, a, np.ones((21, 20), "float32"))


@pytest.mark.parametrize("dtype", quick(["float32", "complex64", "uint8"], "float32"))
def test_kron_larger_than_one_binding(dtype):
    side = int((1.1 * weft.current_device().max_binding_bytes / np.dtype(dtype).itemsize) ** 0.25) + 1
    if side**4 > 2**31:
        pytest.skip("this device binds as many elements as can be indexed")
    a, b = sample(dtype, (side, side)), sample(dtype, (side, side + 1), 1)
    product = weft.kron(weft.asarray(a), weft.asarray(b))
    weft.eval(product)
    product[-1, -1] = 99
    last = np.kron(a[-1], b[-1])
    last[-1] = 99
    same(product[-1], last)
    same(product[:, 5], np.kron(a[:, 0], b[:, 5]))


@pytest.mark.long
def test_a_map_of_large_arrays_binds_a_part_at_a_time():
    size = weft.current_device().max_binding_bytes // 2 + 3
    a, b, scalar = weft.arange(size), weft.full(size, 2), weft.asarray(5)
    weft.eval(a, b)
    total = a * b + scalar
    assert weft.explain(total)[0].wgsl.count("var<storage") == 4
    weft.eval(total)
    total += a
    weft.eval(total)
    total -= a[::-1]
    weft.eval(total)
    same(total[::-999_983], (np.arange(size - 1, -1, -999_983) * 4 + 6 - size).astype("int32"))


@pytest.mark.long
def test_arrays_larger_than_one_binding_go_up_and_down():
    x = np.resize(distinct(1_000_003), (5, weft.current_device().max_binding_bytes // 16 + 1))
    agree(lambda xp, x: [x[::-1] + 1, xp.max(x, axis=1), xp.cumulative_sum(x, axis=1, dtype=xp.int32)], x)
    with pytest.raises(weft.DeviceError, match="larger than one binding"):
        weft.kernel("")(weft.asarray(x), outputs=[], workgroups=1)
