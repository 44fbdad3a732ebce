"""Functions of single elements."""

from collections.abc import Callable

from . import _core
from ._array import Array, CoreBinary, Operand, handle, unwrap


def _unary(core: Callable[[_core.Handle], _core.Handle]) -> Callable[[Operand], Array]:
    def function(x: Operand, /) -> Array:
        return Array(core(handle(x)))

    function.__name__ = function.__qualname__ = core.__name__
    return function


def _binary(core: CoreBinary) -> Callable[[Operand, Operand], Array]:
    def function(x1: Operand, x2: Operand, /) -> Array:
        return Array(core(unwrap(x1), unwrap(x2)))

    function.__name__ = function.__qualname__ = core.__name__
    return function


abs = _unary(_core.abs)
acos = _unary(_core.acos)
acosh = _unary(_core.acosh)
asin = _unary(_core.asin)
asinh = _unary(_core.asinh)
atan = _unary(_core.atan)
atanh = _unary(_core.atanh)
bitwise_invert = _unary(_core.bitwise_invert)
ceil = _unary(_core.ceil)
conj = _unary(_core.conj)
cos = _unary(_core.cos)
cosh = _unary(_core.cosh)
exp = _unary(_core.exp)
expm1 = _unary(_core.expm1)
floor = _unary(_core.floor)
imag = _unary(_core.imag)
isfinite = _unary(_core.isfinite)
isinf = _unary(_core.isinf)
isnan = _unary(_core.isnan)
log = _unary(_core.log)
log10 = _unary(_core.log10)
log1p = _unary(_core.log1p)
log2 = _unary(_core.log2)
logical_not = _unary(_core.logical_not)
negative = _unary(_core.negative)
real = _unary(_core.real)
reciprocal = _unary(_core.reciprocal)
round = _unary(_core.round)
rsqrt = _unary(_core.rsqrt)
sign = _unary(_core.sign)
signbit = _unary(_core.signbit)
sin = _unary(_core.sin)
sinh = _unary(_core.sinh)
sqrt = _unary(_core.sqrt)
square = _unary(_core.square)
tan = _unary(_core.tan)
tanh = _unary(_core.tanh)
trunc = _unary(_core.trunc)

add = _binary(_core.add)
atan2 = _binary(_core.atan2)
bitwise_and = _binary(_core.bitwise_and)
bitwise_left_shift = _binary(_core.bitwise_left_shift)
bitwise_or = _binary(_core.bitwise_or)
bitwise_right_shift = _binary(_core.bitwise_right_shift)
bitwise_xor = _binary(_core.bitwise_xor)
copysign = _binary(_core.copysign)
divide = _binary(_core.divide)
equal = _binary(_core.equal)
floor_divide = _binary(_core.floor_divide)
greater = _binary(_core.greater)
greater_equal = _binary(_core.greater_equal)
hypot = _binary(_core.hypot)
less = _binary(_core.less)
less_equal = _binary(_core.less_equal)
logaddexp = _binary(_core.logaddexp)
logical_and = _binary(_core.logical_and)
logical_or = _binary(_core.logical_or)
logical_xor = _binary(_core.logical_xor)
maximum = _binary(_core.maximum)
minimum = _binary(_core.minimum)
multiply = _binary(_core.multiply)
nextafter = _binary(_core.nextafter)
not_equal = _binary(_core.not_equal)
pow = _binary(_core.pow)
remainder = _binary(_core.remainder)
subtract = _binary(_core.subtract)


def positive(x: Array, /) -> Array:
    return +x


def clip(x: Array, /, min: Operand | None = None, max: Operand | None = None) -> Array:
    return Array(_core.clip(handle(x), None if min is None else unwrap(min), None if max is None else unwrap(max)))


def where(condition: Array, x1: Operand, x2: Operand, /) -> Array:
    return Array(_core.where(handle(condition), unwrap(x1), unwrap(x2)))
