"""Functions that rearrange or pick elements."""

import functools
from collections.abc import Sequence
from typing import Literal

from . import _core
from ._arguments import Ints, axes, choice, flat, handles, ints, only_axis, wrap_all
from ._array import Array, Broadcast, handle

_BOUNDS = {"raise": _core.Bounds.RAISE, "clip": _core.Bounds.CLIP}


def reshape(x: Array, /, shape: Ints, *, copy: bool | None = None) -> Array:
    """`copy` makes no difference, since arrays never share changes."""
    return Array(_core.reshape(handle(x), ints(shape)))


def broadcast_shapes(*shapes: Ints) -> tuple[int, ...]:
    return tuple(functools.reduce(_core.broadcast_shapes, map(ints, shapes), ints(())))


def broadcast_to(x: Array, /, shape: Ints) -> Array:
    """Read-only, as in NumPy, where it repeats elements."""
    source = handle(x)
    result = _core.broadcast_to(source, ints(shape))
    return (Broadcast if result.size > source.size else Array)(result)


def broadcast_arrays(*arrays: Array) -> list[Array]:
    shape = broadcast_shapes(*(x.shape for x in arrays))
    return [broadcast_to(x, shape) for x in arrays]


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return Array(_core.permute_dims(handle(x), axes))


def moveaxis(x: Array, source: Ints, destination: Ints, /) -> Array:
    return Array(_core.moveaxis(handle(x), axes(source), axes(destination)))


def matrix_transpose(x: Array, /) -> Array:
    return x.mT


def expand_dims(x: Array, /, axis: Ints = 0) -> Array:
    places = ints(axis)
    rank = handle(x).ndim + len(places)
    ordered = sorted({place + rank if -rank <= place < 0 else place for place in places})
    if len(ordered) < len(places):
        raise _core.ShapeError(f"the axes {places} repeat")
    return Array(functools.reduce(_core.expand_dims, ordered, handle(x)))


def squeeze(x: Array, /, axis: Ints) -> Array:
    return Array(_core.squeeze(handle(x), axes(axis)))


def flip(x: Array, /, *, axis: Ints | None = None) -> Array:
    return Array(_core.flip(handle(x), axes(axis)))


def roll(x: Array, /, shift: Ints, *, axis: Ints | None = None) -> Array:
    shifts = ints(shift)
    if axis is None:
        return reshape(Array(_core.roll(flat(x), sum(shifts), 0)), x.shape)
    rolled = handle(x)
    for count, along in zip(shifts * len(ints(axis)) if len(shifts) == 1 else shifts, ints(axis), strict=True):
        rolled = _core.roll(rolled, count, along)
    return Array(rolled)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    return Array(_core.concat([flat(x) for x in arrays] if axis is None else handles(arrays), axis or 0))


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    return Array(_core.stack(handles(arrays), axis))


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return wrap_all(_core.unstack(handle(x), axis))


def tile(x: Array, repetitions: Ints, /) -> Array:
    return Array(_core.tile(handle(x), ints(repetitions)))


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    source = flat(x) if axis is None else handle(x)
    return Array(_core.repeat(source, repeats._handle if isinstance(repeats, Array) else repeats, axis or 0))


def take(
    x: Array | _core.Weights, indices: Array, /, *, axis: int | None = None, mode: Literal["raise", "clip"] = "raise"
) -> Array:
    """Entries of an axis, or rows of quantised weights. "raise" waits to check the indices, and "clip" does not."""
    bounds = choice("mode", mode, _BOUNDS)
    if not isinstance(x, _core.Weights):
        return Array(_core.take(handle(x), handle(indices), only_axis(x, axis), bounds))
    if axis not in (None, 0):
        raise _core.ShapeError(f"only rows can be taken from quantised weights, not axis {axis}")
    return Array(_core.take_rows(x, handle(indices), bounds == _core.Bounds.CLIP))


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1, mode: Literal["raise", "clip"] = "raise") -> Array:
    return Array(_core.take_along_axis(handle(x), handle(indices), axis, choice("mode", mode, _BOUNDS)))


def nonzero(x: Array, /) -> tuple[Array, ...]:
    return wrap_all(_core.nonzero(handle(x)))
