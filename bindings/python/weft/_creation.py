"""Arrays made from a rule."""

import functools

from . import _core
from ._arguments import Ints, choice, ints
from ._array import Array, Scalar, check_device, handle, to_dtype
from ._core import DType


def _number(value: Scalar) -> Scalar:
    """Python's own number, from NumPy's or from a 0-d array too."""
    return value.item() if hasattr(value, "item") else value


def _chosen(dtype: DType | None) -> DType | None:
    return None if dtype is None else to_dtype(dtype)


def _default_type(*values: Scalar) -> DType:
    return functools.reduce(_core.promote, (_core.result_type(_number(value), False) for value in values))


def full(shape: Ints, fill_value: Scalar, *, dtype: DType | None = None, device: str | None = None) -> Array:
    check_device(device)
    return Array(_core.full(ints(shape), _number(fill_value), _chosen(dtype) or _default_type(fill_value)))


def full_like(x: Array, /, fill_value: Scalar, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return full(x.shape, fill_value, dtype=_chosen(dtype) or x.dtype, device=device)


def ones(shape: Ints, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return full(shape, 1, dtype=_chosen(dtype) or DType.float32, device=device)


def ones_like(x: Array, /, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return full_like(x, 1, dtype=dtype, device=device)


def zeros(shape: Ints, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return full(shape, 0, dtype=_chosen(dtype) or DType.float32, device=device)


def zeros_like(x: Array, /, *, dtype: DType | None = None, device: str | None = None) -> Array:
    return full_like(x, 0, dtype=dtype, device=device)


empty, empty_like = zeros, zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: str | None = None,
) -> Array:
    check_device(device)
    bounds = [_number(value) for value in ((0, start, step) if stop is None else (start, stop, step))]
    return Array(_core.arange(bounds[0], bounds[1], bounds[2], _chosen(dtype) or _default_type(*bounds)))


def linspace(
    start: Scalar,
    stop: Scalar,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: str | None = None,
    endpoint: bool = True,
) -> Array:
    check_device(device)
    return Array(
        _core.linspace(_number(start), _number(stop), num, _chosen(dtype) or _default_type(start, stop, 0.0), endpoint)
    )


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: DType | None = None, device: str | None = None
) -> Array:
    check_device(device)
    return Array(_core.eye(n_rows, n_rows if n_cols is None else n_cols, k, _chosen(dtype) or DType.float32))


def tril(x: Array, /, *, k: int = 0) -> Array:
    return Array(_core.tril(handle(x), k))


def triu(x: Array, /, *, k: int = 0) -> Array:
    return Array(_core.triu(handle(x), k))


def meshgrid(*arrays: Array, indexing: str = "xy") -> list[Array]:
    places = list(range(len(arrays)))
    if choice("indexing", indexing, {"xy": True, "ij": False}):
        places[:2] = places[1::-1]
    shape = [arrays[place].size for place in places]
    lines = ([size if axis == place else 1 for axis, size in enumerate(shape)] for place in places)
    return [
        Array(_core.broadcast_to(_core.reshape(handle(x), line), shape)) for x, line in zip(arrays, lines, strict=True)
    ]
