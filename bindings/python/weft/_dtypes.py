"""Element types, and what can be asked about them."""

import builtins
import functools
from dataclasses import dataclass

import numpy as np

from . import _core
from ._array import DEVICE, Array, Scalar, asarray, check_device
from ._core import DType

bool = DType.bool
int8, int16, int32, int64 = DType.int8, DType.int16, DType.int32, DType.int64
uint8, uint16, uint32, uint64 = DType.uint8, DType.uint16, DType.uint32, DType.uint64
bfloat16, float16, float32, float64 = DType.bfloat16, DType.float16, DType.float32, DType.float64
complex64, complex128 = DType.complex64, DType.complex128

_KINDS = {
    "bool": {bool},
    "signed integer": {int8, int16, int32, int64},
    "unsigned integer": {uint8, uint16, uint32, uint64},
    "real floating": {bfloat16, float16, float32, float64},
    "complex floating": {complex64, complex128},
}
_KINDS["integral"] = _KINDS["signed integer"] | _KINDS["unsigned integer"]
_KINDS["numeric"] = set(DType) - {bool}

Kind = DType | str | tuple[DType | str, ...]


@dataclass(frozen=True)
class _FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class _IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(x: DType | Array) -> DType:
    return x.dtype if isinstance(x, Array) else x


def astype(x: Array, dtype: DType, /, *, copy: builtins.bool = True, device: str | None = None) -> Array:
    check_device(device)
    return asarray(asarray(x), dtype=dtype, copy=copy or None)


def isdtype(dtype: DType, kind: Kind) -> builtins.bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, str) and kind not in _KINDS:
        raise ValueError(f"{kind!r} is not one of the kinds {list(_KINDS)}")
    return dtype in _KINDS[kind] if isinstance(kind, str) else dtype == kind


def result_type(*arrays_and_dtypes: Array | DType | Scalar) -> DType:
    dtypes = [_dtype_of(x) for x in arrays_and_dtypes if isinstance(x, Array | DType)]
    if not dtypes:
        raise ValueError("result_type needs at least one array or type")
    dtype = functools.reduce(_core.promote, dtypes)
    for x in arrays_and_dtypes:
        if not isinstance(x, Array | DType):
            dtype = _core.result_type(_core.full((), 0, dtype), x)
    return dtype


def can_cast(from_: DType | Array, to: DType, /) -> builtins.bool:
    """Whether the standard's promotion, which stays within integers or within floats, leads to `to`."""
    kinds: list[Kind] = ["bool", "integral", ("real floating", "complex floating")]
    source = _dtype_of(from_)
    try:
        return any(isdtype(source, kind) and isdtype(to, kind) for kind in kinds) and _core.promote(source, to) == to
    except _core.DTypeError:
        return False


def finfo(type: DType | Array, /) -> _FloatInfo:
    if _dtype_of(type) == bfloat16:
        largest = (2 - 2.0**-7) * 2.0**127
        return _FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, bfloat16)
    info = np.finfo(_dtype_of(type).name)
    return _FloatInfo(
        info.bits,
        float(info.eps),
        float(info.max),
        float(info.min),
        float(info.smallest_normal),
        DType[info.dtype.name],
    )


def iinfo(type: DType | Array, /) -> _IntegerInfo:
    info = np.iinfo(_dtype_of(type).name)
    return _IntegerInfo(info.bits, info.max, info.min, _dtype_of(type))


class __array_namespace_info__:
    def capabilities(self) -> dict[str, builtins.bool | None]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": None}

    def default_device(self) -> str:
        return DEVICE

    def devices(self) -> list[str]:
        return [DEVICE]

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        check_device(device)
        return {"real floating": float32, "complex floating": complex64, "integral": int32, "indexing": int32}

    def dtypes(self, *, device: str | None = None, kind: Kind | None = None) -> dict[str, DType]:
        """The standard's types that the device runs."""
        check_device(device)
        omitted = {bfloat16, float16} | (set() if "f64" in _core.current_device().features else {float64, complex128})
        return {dtype.name: dtype for dtype in DType if dtype not in omitted and (kind is None or isdtype(dtype, kind))}
