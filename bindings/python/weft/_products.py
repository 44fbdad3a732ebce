"""Products of dense arrays, and of quantised weights."""

from collections.abc import Sequence

import numpy as np

from . import _core
from ._arguments import choice, handles
from ._array import Array, Operand, handle

_ACTIVATIONS = dict(_core.Activation.__members__)


def matmul(x1: Array, x2: Array, /) -> Array:
    return Array(_core.matmul(handle(x1), handle(x2)))


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    if isinstance(axes, int) and axes < 0:
        raise _core.ShapeError(f"cannot sum over {axes} axes")
    first, second = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    return Array(_core.tensordot(handle(x1), handle(x2), first, second))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    return Array(_core.vecdot(handle(x1), handle(x2), axis))


def einsum(subscripts: str, /, *operands: Array) -> Array:
    """NumPy's subscripts. Operands are contracted from left to right."""
    return Array(_core.einsum(subscripts, handles(operands)))


def kron(a: Operand, b: Operand, /) -> Array:
    """The shorter shape gets leading ones, as in NumPy. `kron(a.T, b.T).T` gives it trailing ones, as in MATLAB."""
    return Array(_core.kron(handle(a), handle(b)))


def quantize(w: Operand, format: str, *, code_book: Sequence[float] | Operand | None = None) -> _core.Weights:
    """Encodes a matrix in one of `weight_formats()`. "nf4" takes a code book of 16 levels in place of its own."""
    if code_book is None:
        return _core.quantize(handle(w), format)
    if format.lower() != "nf4":
        raise ValueError(f"only nf4 takes a code book, not {format}")
    return _core.quantize(handle(w), np.asarray(code_book, np.float32).ravel().tolist())


def dequantize(q: _core.Weights) -> Array:
    return Array(_core.dequantize(q))


def quantized_matmul(x: Operand, q: _core.Weights, activation: str | None = None) -> Array:
    """`activation(x @ w.T)`, where `q` is `w` quantised."""
    applied = choice("activation", activation or "none", _ACTIVATIONS)
    return Array(_core.quantized_matmul(handle(x), q, applied))
