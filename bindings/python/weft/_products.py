"""Products of dense arrays, and of quantised weights."""

from collections.abc import Sequence

from . import _core
from ._arguments import choice, handles
from ._array import Array, Operand, asarray


def matmul(x1: Array, x2: Array, /) -> Array:
    return x1 @ x2


def tensordot(x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Array:
    if isinstance(axes, int) and axes < 0:
        raise _core.ShapeError(f"cannot sum over {axes} axes")
    first, second = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    return Array(_core.tensordot(x1._handle, x2._handle, first, second))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    return Array(_core.vecdot(x1._handle, x2._handle, axis))


def einsum(subscripts: str, /, *operands: Array) -> Array:
    """NumPy's subscripts. Operands are contracted from left to right."""
    return Array(_core.einsum(subscripts, handles(operands)))


def kron(a: Operand, b: Operand, /) -> Array:
    """The shorter shape gets leading ones, as in NumPy. `kron(a.T, b.T).T` gives it trailing ones, as in MATLAB."""
    return Array(_core.kron(asarray(a)._handle, asarray(b)._handle))


def quantize(w: Operand, format: str) -> _core.Weights:
    """Encodes a matrix in one of `weight_formats()`."""
    return _core.quantize(asarray(w)._handle, format)


def dequantize(q: _core.Weights) -> Array:
    return Array(_core.dequantize(q))


def quantized_matmul(x: Operand, q: _core.Weights, activation: str | None = None) -> Array:
    """`activation(x @ w.T)`, where `q` is `w` quantised."""
    applied = choice("activation", activation or "none", dict(_core.Activation.__members__))
    return Array(_core.quantized_matmul(asarray(x)._handle, q, applied))
