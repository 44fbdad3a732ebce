"""Sorting, searching and sets. Every sort is stable."""

from typing import Literal, NamedTuple

from . import _core
from ._arguments import choice, wrap_all
from ._array import Array, handle


class _TopK(NamedTuple):
    values: Array
    indices: Array


class _UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class _UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class _UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return Array(_core.sort(handle(x), axis, descending))


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return Array(_core.argsort(handle(x), axis, descending))


def topk(x: Array, k: int, /, *, axis: int = -1) -> _TopK:
    """The k greatest values, greatest first, and their indices."""
    return _TopK(*wrap_all(_core.topk(handle(x), k, axis)))


def searchsorted(
    x1: Array, x2: Array, /, *, side: Literal["left", "right"] = "left", sorter: Array | None = None
) -> Array:
    ordered = x1 if sorter is None else x1[sorter]
    sides = {"left": _core.Side.LEFT, "right": _core.Side.RIGHT}
    return Array(_core.searchsorted(handle(ordered), handle(x2), choice("side", side, sides)))


def isin(x1: Array, x2: Array, /, *, invert: bool = False) -> Array:
    found = Array(_core.isin(handle(x1), handle(x2)))
    return ~found if invert else found


def unique_all(x: Array, /) -> _UniqueAll:
    found = _core.unique(handle(x))
    return _UniqueAll(*wrap_all((found.values, found.indices, found.inverse_indices, found.counts)))


def unique_counts(x: Array, /) -> _UniqueCounts:
    found = unique_all(x)
    return _UniqueCounts(found.values, found.counts)


def unique_inverse(x: Array, /) -> _UniqueInverse:
    found = unique_all(x)
    return _UniqueInverse(found.values, found.inverse_indices)


def unique_values(x: Array, /) -> Array:
    return unique_all(x).values
