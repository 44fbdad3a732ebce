"""Every elementwise function against NumPy, on special values and across each type's range."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import weft
from twins import ALL, COMPLEX, FLOATS, INTEGERS, agree, close, need, quick, runs, same, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXACT = ["abs", "negative", "floor", "ceil", "trunc", "round", "sign"]
ROUNDED = ["sqrt", "square", "reciprocal", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tan"]
ROUNDED += ["asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
WHOLE = ["add", "subtract", "multiply", "floor_divide", "remainder", "maximum", "minimum", "bitwise_and", "bitwise_or"]
WHOLE += ["bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"]
ULPS = 4  # As docs/arrays.md promises.


def floats(dtype, count):
    """Special values, then ordinary ones, then ones of any size whose reciprocal is normal too."""
    need(dtype)
    random = np.random.default_rng(0)
    widest = ml_dtypes.finfo(dtype).maxexp - 3
    special = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 10, 88, 709, 1000, np.pi, np.inf, np.nan])
    anywhere = random.choice([-1, 1], count) * 2 ** random.uniform(-widest, widest, count)
    return np.concat([special, -special, random.normal(0, 1, count), random.normal(0, 30, count), anywhere]).astype(
        dtype
    )


def integers(dtype):
    info = np.iinfo(dtype)
    edges = [
        x
        for x in (0, 1, 2, 3, 7, 31, 32, 33, 63, 64, -1, -2, -7, 2**32, info.min, info.max)
        if info.min <= x <= info.max
    ]
    return np.concat([np.array(edges, dtype), np.random.default_rng(0).integers(info.min, info.max, 16, dtype)])


def pairs(values):
    return [grid.ravel() for grid in np.meshgrid(values, values)]


def precise(x):
    return x.astype(np.longdouble if x.dtype == np.float64 else np.float64)


@pytest.mark.parametrize("dtype", quick(FLOATS, "float32", "float64"))
@pytest.mark.parametrize("name", [*EXACT, *ROUNDED, "exp"])
def test_functions_of_one_float(name, dtype):
    x = floats(dtype, 500)
    # The device's own f32 exp has WGSL's bound.
    ulps = 3 + 2 * np.fmin(np.abs(precise(x)), 100) if name == "exp" and dtype == "float32" else ULPS
    ulps = 0 if name in EXACT else ulps if x.itemsize > 2 else 1
    close(getattr(weft, name)(weft.asarray(x)), getattr(np, name)(precise(x)), ulps, [x])


@pytest.mark.parametrize("dtype", quick(FLOATS, "float32", "float64"))
@pytest.mark.parametrize("name", ["add", "multiply", "divide", "remainder", "copysign", "hypot", "atan2", "pow"])
def test_functions_of_two_floats(name, dtype):
    a, b = pairs(floats(dtype, 20))
    ulps = ULPS + np.fmin(np.abs(precise(b)), 1e4) if name == "pow" else ULPS
    close(
        getattr(weft, name)(weft.asarray(a), weft.asarray(b)), getattr(np, name)(precise(a), precise(b)), ulps, [a, b]
    )


@pytest.mark.parametrize("dtype", quick(["float32", "float64"], "float32"))
def test_exact_functions_of_floats(dtype):
    a, b = pairs(floats(dtype, 20))
    agree(
        lambda xp, a, b: [getattr(xp, name)(a, b) for name in [*COMPARISONS, "maximum", "minimum", "nextafter"]], a, b
    )
    agree(lambda xp, a: [xp.isnan(a), xp.isinf(a), xp.isfinite(a), xp.signbit(a), xp.where(xp.isnan(a), 0, a)], a)
    a, b = pairs(floats(dtype, 0))
    agree(lambda xp, a, b: a // b, a, b)
    np.testing.assert_allclose(weft.logaddexp(a, b), np.logaddexp(a, b), *[ULPS * np.finfo(dtype).eps] * 2)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_nextafter_in_16_bits(dtype):
    info = ml_dtypes.finfo(dtype)
    agree(lambda xp, a, b: xp.nextafter(a, b), *pairs(np.append(floats(dtype, 5), [info.max, info.smallest_normal])))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_arithmetic_is_rounded_as_written(dtype):
    a, b = pairs(floats(dtype, 20)[:68])  # Special and ordinary values.
    agree(lambda xp, a, b: [a - a, a + -a, (a + b) - b, a - (a + b), a * b + a, a * 3 - a * 2, a * 0], a, b)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_narrow_floats_are_rounded_inside_a_kernel(dtype):
    x = np.random.default_rng(0).uniform(1, 9, 99).astype("float32")
    a = x.astype(dtype)
    same(weft.astype(weft.astype(weft.asarray(x), getattr(weft, dtype)), weft.float32), a)
    agree(lambda xp, a, b: (a * a + b) - b, a, a[::-1])


def test_powers_that_can_be_exact_are():
    same(weft.asarray([-2.0, -2, 0, 10, 2, 4]) ** weft.asarray([3.0, 2, 0, 7, -3, 0.5]), [-8, 4, 1, 1e7, 0.125, 2])


@pytest.mark.parametrize("dtype", quick(INTEGERS, "int8", "uint16", "int32", "int64"))
def test_functions_of_integers(dtype):
    a, b = pairs(integers(dtype))
    agree(lambda xp, a, b: [getattr(xp, name)(a, b) for name in WHOLE + COMPARISONS], a, b)
    agree(lambda xp, a, b: [-a, abs(a), ~a, xp.sign(a), a ** (b & 63), a < 2**31 + 5], a, b)


def test_functions_of_bools():
    names = ["logical_and", "logical_or", "logical_xor", "add", "multiply", "maximum", "less", "equal"]
    agree(lambda xp, a, b: [~a, *(getattr(xp, name)(a, b) for name in names)], *pairs(np.array([False, True])))


@pytest.mark.parametrize("dtype", quick(COMPLEX, "complex64"))
def test_functions_of_complex_numbers(dtype):
    a, b = sample(dtype, 99, 1), sample(dtype, 99, 2) + 0.5
    agree(lambda xp, a, b: [a + b, a - b, a * b, -a, xp.conj(a), xp.real(a), xp.imag(a), a == b - 0.5, a * 2j], a, b)
    close(weft.asarray(a) / weft.asarray(b), a.astype(np.clongdouble) / b, ULPS, [a, b])
    # The exponent, of size up to 20, carries the logarithm's error.
    close(weft.asarray(b) ** weft.asarray(a), b.astype(np.clongdouble) ** a, 20 * ULPS, [a, b])
    same(weft.zeros(2, dtype=getattr(weft, dtype)) ** weft.asarray([0, 3]), [1, 0])
    agree(lambda xp, a: [xp.prod(a), xp.cumulative_prod(a, axis=1)], b[:6].reshape(2, 3))
    with pytest.raises(TypeError, match=f"floor is not supported for {dtype}"):
        weft.floor(weft.asarray(a))


@pytest.mark.parametrize("dtype", quick(COMPLEX, "complex64"))
@pytest.mark.parametrize("name", [*ROUNDED, "exp", "abs", "sign"])
def test_elementary_functions_of_complex_numbers(name, dtype):
    need(dtype)
    parts = np.array([0, 1e-4, 0.3, 0.9, 1.1, 2, 4])
    z = np.stack(pairs(np.concat([parts, -parts])), axis=1).view("complex128").ravel().astype(dtype)
    z = z[z != 0]
    # Each part is a product or a quotient of up to three real functions.
    close(getattr(weft, name)(weft.asarray(z)), getattr(np, name)(z.astype(np.clongdouble)), 3 * ULPS, [z])


@pytest.mark.parametrize("dtype", quick(COMPLEX, "complex64"))
@pytest.mark.parametrize("name", [*(name for name in ROUNDED if name != "reciprocal"), "exp", "abs", "sign"])
def test_complex_infinities_and_nan(name, dtype):
    need(dtype)
    parts = np.array([0, 1, 2, np.inf, -0.0, -1, -2, -np.inf, np.nan])
    z = np.stack(pairs(parts), axis=1).view("complex128").ravel().astype(dtype)
    z = z[~np.isfinite(z)]
    actual, expected = np.asarray(getattr(weft, name)(weft.asarray(z))), getattr(np, name)(z)
    # Where NumPy departs from the standard.
    if name == "expm1":
        expected = np.exp(z) - 1
    if name == "acosh":
        expected.imag[(z.real == 0) & np.isnan(z.imag)] = np.pi / 2
    for own, other in [(actual.real, expected.real), (actual.imag, expected.imag)]:
        signed = np.isfinite(actual) | ~(np.isnan(actual) | np.isnan(z))  # Beside NaN, C leaves the sign open.
        np.testing.assert_allclose(np.where(signed, own, abs(own)), np.where(signed, other, abs(other)), atol=1e-6)


@pytest.mark.parametrize("source", quick(["bool", *INTEGERS, *FLOATS], "int64", "float32"))
def test_casts(source):
    x = integers(source) if source in INTEGERS else floats(source, 50) if source in FLOATS else sample(source, 9)
    for target in filter(runs, ALL):
        result = weft.astype(weft.asarray(x), getattr(weft, target))
        if source in FLOATS and target in INTEGERS:
            low, high = np.iinfo(target).min, np.iinfo(target).max
            assert result.tolist() == [int(min(max(v, low), high)) if v == v else 0 for v in x.astype(float).tolist()]
        else:
            kept = np.isfinite(x.astype(target)) if target == "float16" else ...  # WGSL leaves overflow open.
            np.testing.assert_array_equal(
                np.asarray(result)[kept], x.astype(target).astype(np.asarray(result).dtype)[kept]
            )


def test_promotion():
    for kinds in (INTEGERS, ["float16", "float32", "float64", *COMPLEX]):
        for a, b in itertools.product(kinds, kinds):
            if np.result_type(a, b).kind == "f" and a in INTEGERS:
                with pytest.raises(TypeError, match="no integer type"):
                    weft.result_type(getattr(weft, a), getattr(weft, b))
            else:
                assert weft.result_type(getattr(weft, a), getattr(weft, b)).name == np.result_type(a, b).name
    small = weft.ones(2, dtype=weft.uint8)
    assert [x.dtype.name for x in (small + 1, small + 1.0, small / 2, small * 1j)] == [
        "uint8",
        "float32",
        "float32",
        "complex64",
    ]
    with pytest.raises(ValueError, match="256 does not fit in uint8"):
        small + 256
    with pytest.raises(OverflowError):
        weft.asarray([2**40])
    assert weft.asarray([np.ones(2, "int64")]).dtype == weft.int64
    assert weft.zeros(2, dtype=weft.bool).dtype == weft.bool


@given(hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=5), st.sampled_from(ALL))
def test_broadcasting(shapes, dtype):
    if runs(dtype):
        a, b = (sample(dtype, shape, seed) for seed, shape in enumerate(shapes.input_shapes))
        agree(lambda xp, a, b: a * b + a, a, b)
