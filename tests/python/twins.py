"""Runs the same code on weft and on NumPy, and compares."""

import ml_dtypes
import numpy as np
import pytest

import weft

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
ALL = ["bool", *INTEGERS, *FLOATS, *COMPLEX]


def quick(cases, *chosen):
    """Parameters of which only the chosen run on a software adapter."""
    return [case if case in chosen else pytest.param(case, marks=pytest.mark.long) for case in cases]


def runs(dtype):
    return dtype not in ("float64", "complex128") or "f64" in weft.current_device().features


def need(dtype):
    if not runs(dtype):
        pytest.skip("the device has no f64")


def sample(dtype, shape, seed=0):
    """Small values, so that floats add and multiply exactly."""
    need(dtype)
    random = np.random.default_rng(seed)
    values = random.integers(0 if dtype[0] == "u" or dtype == "bool" else -4, 2 if dtype == "bool" else 5, shape)
    return np.asarray(values + 1j * random.integers(-4, 5, shape) if dtype in COMPLEX else values).astype(dtype)


def same(actual, expected):
    """Equal shapes and values, with the signs of zeros unchecked."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(actual, expected.astype("float32") if expected.dtype == "bfloat16" else expected)


def agree(function, *arrays):
    """`function(xp, *arrays)` gives the same array, or arrays, in both libraries."""
    actual, expected = function(weft, *map(weft.asarray, arrays)), function(np, *arrays)
    if not isinstance(expected, tuple | list):
        actual, expected = [actual], [expected]
    weft.eval(*actual)
    for own, reference in zip(actual, expected, strict=True):
        same(own, reference)


def close(actual, exact, ulps, inputs=()):
    """Within so many units in the last place of a more precise result, with its NaNs, infinities and signed zeros.

    A device may flush subnormal results to zero.
    """
    info = ml_dtypes.finfo(actual.dtype.name)
    with np.errstate(all="ignore"):
        rounded = exact.astype(actual.dtype.name).astype(exact.dtype)
        values = np.asarray(actual).astype(exact.dtype)
        bound = ulps * float(info.eps) * np.abs(exact) + float(info.smallest_normal)
        good = np.where(np.isfinite(rounded), np.abs(values - exact) <= bound, values == rounded)
    good |= np.isnan(exact) & np.isnan(values)
    if exact.dtype.kind == "f":
        good &= (exact != 0) | (np.signbit(values) == np.signbit(exact))
    assert good.all(), [tuple(str(x[~good][i]) for x in (*inputs, values, exact)) for i in range(min(6, (~good).sum()))]
