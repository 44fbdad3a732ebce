"""Reductions and running totals."""

from collections.abc import Callable

from . import _core
from ._arguments import Ints, axes, handles, only_axis
from ._array import Array, handle, to_dtype
from ._core import DType, Handle


def _in_type(x: Array, dtype: DType | None, total: Callable[[Handle], Handle]) -> Array:
    dtype = None if dtype is None else to_dtype(dtype)
    return Array(total(handle(x)) if dtype is None else _core.astype(total(_core.astype(handle(x), dtype)), dtype))


def sum(x: Array, /, *, axis: Ints | None = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    return _in_type(x, dtype, lambda terms: _core.sum(terms, axes(axis, keepdims)))


def prod(x: Array, /, *, axis: Ints | None = None, dtype: DType | None = None, keepdims: bool = False) -> Array:
    return _in_type(x, dtype, lambda terms: _core.prod(terms, axes(axis, keepdims)))


def mean(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return Array(_core.mean(handle(x), axes(axis, keepdims)))


def max(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return Array(_core.max(handle(x), axes(axis, keepdims)))


def min(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return Array(_core.min(handle(x), axes(axis, keepdims)))


def argmax(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return Array(_core.argmax(handle(x), axes(axis, keepdims)))


def argmin(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return Array(_core.argmin(handle(x), axes(axis, keepdims)))


def all(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return Array(_core.all(handle(x), axes(axis, keepdims)))


def any(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return Array(_core.any(handle(x), axes(axis, keepdims)))


def count_nonzero(x: Array, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    return Array(_core.count_nonzero(handle(x), axes(axis, keepdims)))


def var(x: Array, /, *, axis: Ints | None = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    return Array(_core.var(handle(x), axes(axis, keepdims), correction))


def std(x: Array, /, *, axis: Ints | None = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    return Array(_core.stddev(handle(x), axes(axis, keepdims), correction))


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    return _in_type(x, dtype, lambda terms: _core.cumulative_sum(terms, only_axis(x, axis), include_initial))


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Array:
    return _in_type(x, dtype, lambda terms: _core.cumulative_prod(terms, only_axis(x, axis), include_initial))


def softmax(x: Array, /, axis: Ints | None = -1) -> Array:
    return Array(_core.softmax(handle(x), axes(axis)))


def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array | None = None, append: Array | None = None
) -> Array:
    joined = _core.concat(handles(part for part in (prepend, x, append) if part is not None), axis)
    return Array(_core.diff(joined, axis, n))
