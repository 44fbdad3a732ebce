"""The array object, and its exchange with NumPy and DLPack."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator
from types import EllipsisType, ModuleType
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import DType, Handle

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")
DEVICE = "gpu"
_DLPACK_CPU = (1, 0)
_NUMBER_TYPES = {float, int, bool, complex}
_DEFAULT_TYPES = {"b": DType.bool, "i": DType.int32, "u": DType.int32, "f": DType.float32, "c": DType.complex64}

Scalar = bool | int | float | complex
CoreBinary = Callable[[Handle | Scalar, Handle | Scalar], Handle]


def check_device(device: str | None) -> None:
    if device is not None and device != DEVICE:
        raise ValueError(f"arrays live on {DEVICE!r}, not {device!r}; use_device() chooses the adapter")


def to_dtype(dtype: Any) -> DType:
    """weft's own type, from NumPy's or from a name too."""
    if isinstance(dtype, DType):
        return dtype
    name = dtype if dtype in DType.__members__ else np.dtype(dtype).name
    if name not in DType.__members__:
        raise _core.DTypeError(f"weft has no arrays of {np.dtype(dtype)}")
    return DType[name]


def handle(x: Any) -> Handle:
    """An array as the core takes it. Anything else is uploaded."""
    return x._handle if isinstance(x, Array) else asarray(x)._handle


def unwrap(value: Operand) -> Handle | Scalar:
    """An operand, as the core takes it."""
    if type(value) not in _NUMBER_TYPES:
        return handle(value)
    if type(value) is int and not -(2**63) <= value < 2**64:
        raise OverflowError(f"{value} does not fit in 64 bits")
    return value  # type: ignore[return-value]


def _core_keys(keys: Key | tuple[Key, ...]) -> list[Any]:
    def convert(key: Key) -> object:
        if type(key) is int and abs(key) < sys.maxsize:
            return key
        if isinstance(key, Array):
            return key._handle
        if key is None:
            return _core.NewAxis()
        if isinstance(key, EllipsisType):
            return _core.OtherAxes()
        if isinstance(key, slice):
            start, stop, step = (
                None if part is None else max(-sys.maxsize, min(operator.index(part), sys.maxsize))
                for part in (key.start, key.stop, key.step)
            )
            return _core.Slice(start, stop, 1 if step is None else step)
        if isinstance(key, np.ndarray | list | bool | np.bool):
            return asarray(key, dtype=DType.int32 if isinstance(key, list) and not key else None)._handle
        if not hasattr(key, "__index__") or abs(operator.index(key)) >= sys.maxsize:
            raise _core.BoundsError(f"{key!r} cannot be an index")
        return operator.index(key)

    return [convert(key) for key in (keys if isinstance(keys, tuple) else (keys,))]


def _operator(function: CoreBinary, *, reflected: bool = False) -> Callable[[Array, Operand], Array]:
    def method(self: Array, other: Operand) -> Array:
        operand: Handle | Scalar
        if type(other) is Array:
            operand = other._handle
        elif type(other) is float or (type(other) is int and other.bit_length() < 64):
            operand = other
        elif isinstance(other, _OPERAND_TYPES):
            operand = unwrap(other)
        else:
            return NotImplemented
        return Array(function(operand, self._handle) if reflected else function(self._handle, operand))

    return method


def _in_place(method: Callable[[Array, Any], Array]) -> Callable[[Array, Operand], Array]:
    def in_place(self: Array, other: Operand) -> Array:
        result = method(self, other)
        if result is NotImplemented:
            return result  # type: ignore[no-any-return]
        if result.dtype != self.dtype:
            raise _core.DTypeError(f"cannot store {result.dtype.name} in an array of {self.dtype.name}")
        if result.shape != self.shape:
            raise _core.ShapeError(f"cannot store the shape {result.shape} in an array of shape {self.shape}")
        self._replace(result._handle)
        return self

    return in_place


def _operators(function: CoreBinary) -> tuple[Callable[[Array, Operand], Array], ...]:
    forward = _operator(function)
    return forward, _operator(function, reflected=True), _in_place(forward)


class Array:
    """A lazy array on the GPU. Assignment changes this object alone, and never one that was made from it."""

    __slots__ = ("__weakref__", "_handle")
    __array_ufunc__ = None  # NumPy's operators defer to this class.
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def _replace(self, handle: Handle) -> None:
        self._handle = handle

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._handle.shape)

    @property
    def ndim(self) -> int:
        return self._handle.ndim

    @property
    def size(self) -> int:
        return self._handle.size

    @property
    def dtype(self) -> DType:
        return self._handle.dtype

    @property
    def device(self) -> str:
        return DEVICE

    @property
    def mT(self) -> Array:
        return Array(_core.matrix_transpose(self._handle))

    @property
    def T(self) -> Array:
        return Array(_core.permute_dims(self._handle, [*range(self._handle.ndim - 1, -1, -1)]))

    def to_device(self, device: str, /, *, stream: None = None) -> Array:
        check_device(device)
        return self

    def item(self) -> Any:
        return self.__array__().item()

    def tolist(self) -> Any:
        return self.__array__().tolist()

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"weft implements the Array API up to {API_VERSIONS[-1]}, not {api_version}")
        return sys.modules["weft"]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Waits for the elements. NumPy has no bfloat16, so that comes as float32."""
        if copy is False:
            raise ValueError("an array on the GPU cannot be read without a copy")
        read_as = DType.float32 if self.dtype == DType.bfloat16 else self.dtype
        host = np.empty(self.shape, read_as.name)
        self._handle.read(read_as, host.reshape(-1).view(np.uint8))
        return host if dtype is None else host.astype(dtype, copy=False)

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy in host memory."""
        if copy is False or self.dtype == DType.bfloat16:
            raise BufferError("DLPack export needs a copy, and a type other than bfloat16")
        return self.__array__().__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __copy__(self) -> Array:
        return Array(self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.__array__(), self.dtype.name)

    def __repr__(self) -> str:
        if self._handle.traced:
            return f"Array(traced, shape={self.shape}, dtype={self.dtype.name})"
        options, shown = np.get_printoptions(), self
        summarized = self.size > options["threshold"]
        edges = [*range(options["edgeitems"] + 1), *range(-options["edgeitems"], 0)]
        for axis, size in enumerate(self.shape if summarized else ()):
            # Only the edges are read, and one more entry for NumPy to leave out.
            if size > len(edges):
                shown = shown[(slice(None),) * axis + (edges,)]
        shape = f", shape={self.shape}" if self.size == 0 or summarized else ""
        elements = np.array2string(
            shown.__array__(), separator=", ", prefix="Array(", threshold=0 if summarized else None
        )
        return f"Array({elements}{shape}, dtype={self.dtype.name})"

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth of an array of shape {self.shape} is ambiguous; use weft.any or weft.all")
        return bool(self.__array__())

    def __format__(self, spec: str) -> str:
        return format(self.__array__() if spec else repr(self), spec)

    def __contains__(self, value: Operand) -> bool:
        return bool(Array(_core.any(_core.equal(self._handle, unwrap(value)), (None, False))))

    def __divmod__(self, other: Operand) -> tuple[Array, Array]:
        return self // other, self % other

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        return operator.index(self.__array__())

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Key | tuple[Key, ...]) -> Array:
        return Array(_core.subscript(self._handle, _core_keys(key)))

    def __setitem__(self, key: Key | tuple[Key, ...], value: Operand) -> None:
        self._replace(_core.assign(self._handle, _core_keys(key), unwrap(value)))

    def __pos__(self) -> Array:
        return Array(self._handle)

    def __neg__(self) -> Array:
        return Array(_core.negative(self._handle))

    def __abs__(self) -> Array:
        return Array(_core.abs(self._handle))

    def __invert__(self) -> Array:
        return Array(_core.bitwise_invert(self._handle))

    def __matmul__(self, other: Array | NDArray[Any]) -> Array:
        return Array(_core.matmul(self._handle, handle(other)))

    def __rmatmul__(self, other: Array | NDArray[Any]) -> Array:
        return asarray(other) @ self

    __imatmul__ = _in_place(__matmul__)
    __add__, __radd__, __iadd__ = _operators(_core.add)
    __sub__, __rsub__, __isub__ = _operators(_core.subtract)
    __mul__, __rmul__, __imul__ = _operators(_core.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(_core.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(_core.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(_core.remainder)
    __pow__, __rpow__, __ipow__ = _operators(_core.pow)
    __and__, __rand__, __iand__ = _operators(_core.bitwise_and)
    __or__, __ror__, __ior__ = _operators(_core.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(_core.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _operators(_core.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = _operators(_core.bitwise_right_shift)
    __eq__ = _operator(_core.equal)  # type: ignore[assignment]
    __ne__ = _operator(_core.not_equal)  # type: ignore[assignment]
    __lt__ = _operator(_core.less)
    __le__ = _operator(_core.less_equal)
    __gt__ = _operator(_core.greater)
    __ge__ = _operator(_core.greater_equal)


Operand = Array | Scalar | NDArray[Any] | np.generic
Key = SupportsIndex | slice | EllipsisType | Array | NDArray[Any] | list[Any] | None


class Broadcast(Array):
    """An array that repeats another's elements, which an assignment would have to tell apart."""

    __slots__ = ()

    def _replace(self, handle: Handle) -> None:
        raise _core.ShapeError(f"a broadcast to {self.shape} is read-only; copy it with asarray(x, copy=True)")


_OPERAND_TYPES = (Array, float, int, complex, np.ndarray, np.generic)


def _restore(host: NDArray[Any], dtype: str) -> Array:
    return asarray(host, dtype=DType[dtype])


def _has_only_python_numbers(obj: object) -> bool:
    numbers = _NUMBER_TYPES | {range}
    if isinstance(obj, list | tuple):
        return set(map(type, obj)) <= numbers or all(map(_has_only_python_numbers, obj))
    return type(obj) in numbers


def asarray(obj: Any, /, *, dtype: DType | None = None, device: str | None = None, copy: bool | None = None) -> Array:
    """Uploads data, in its own type. Python's numbers become bool, int32, float32 or complex64."""
    check_device(device)
    dtype = None if dtype is None else to_dtype(dtype)
    if isinstance(obj, Array) and dtype in (None, obj.dtype):
        return Array(obj._handle) if copy else obj
    if copy is False:
        raise ValueError("a copy is needed to upload or convert an array")
    if isinstance(obj, Array) and dtype is not None:
        return Array(_core.astype(obj._handle, dtype))
    if dtype is None and _has_only_python_numbers(obj):
        dtype = _DEFAULT_TYPES.get(np.asarray(obj).dtype.kind)
    if dtype == DType.bfloat16:
        return asarray(asarray(obj, dtype=DType.float32), dtype=dtype)
    host = np.asarray(obj, None if dtype is None else dtype.name)
    stored = to_dtype(host.dtype)
    flat = np.ascontiguousarray(host, host.dtype.newbyteorder("=")).reshape(-1)
    return Array(_core.upload(flat.view(np.uint8), stored, host.shape))


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    """Uploads a copy of another library's array, by way of host memory."""
    if not isinstance(x, Array):
        x = np.from_dlpack(x) if x.__dlpack_device__() == _DLPACK_CPU else np.from_dlpack(x, device="cpu")
    return asarray(x, device=device, copy=copy)
