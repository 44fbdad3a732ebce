"""Turns the standard's arguments into the core's."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeVar

from . import _core
from ._array import Array, handle

Ints = SupportsIndex | Sequence[SupportsIndex]
T = TypeVar("T")


def ints(values: Any) -> list[int]:
    """From one integer, or from any sequence of them."""
    if type(values) is int:
        return [values]
    several = isinstance(values, Sequence) or getattr(values, "ndim", 0) > 0
    return [operator.index(value) for value in (values if several else (values,))]


def axes(axis: Ints | None, keepdims: bool = False) -> tuple[list[int] | None, bool]:
    return None if axis is None else ints(axis), keepdims


def handles(arrays: Iterable[Array]) -> list[_core.Handle]:
    return [handle(x) for x in arrays]


def wrap_all(results: Iterable[_core.Handle]) -> tuple[Array, ...]:
    return tuple(map(Array, results))


def flat(x: Array) -> _core.Handle:
    return _core.reshape(handle(x), [-1])


def only_axis(x: Array, axis: int | None) -> int:
    """The axis, which only a vector may leave out."""
    if axis is None and handle(x).ndim != 1:
        raise _core.ShapeError(f"an axis must be given for the shape {tuple(handle(x).shape)}")
    return axis or 0


def choice(name: str, given: str, choices: dict[str, T]) -> T:
    if given not in choices:
        raise ValueError(f"{name} is {given!r}, and must be one of {list(choices)}")
    return choices[given]
