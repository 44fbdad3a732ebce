"""Seeded random arrays, with the method names of NumPy's Generator. The streams are weft's own."""

import secrets

from . import _core
from ._arguments import Ints, ints
from ._array import Array, to_dtype
from ._core import DType

__all__ = ["Generator", "default_rng"]


class Generator:
    def __init__(self, seed: int | None = None) -> None:
        if seed is not None and not 0 <= seed < 2**64:
            raise ValueError(f"the seed {seed} is not a uint64")
        self._core = _core.Generator(secrets.randbits(64) if seed is None else seed)

    def bits(self, size: Ints = ()) -> Array:
        """As uint64."""
        return Array(self._core.bits(ints(size)))

    def random(self, size: Ints = (), dtype: DType = DType.float32) -> Array:
        """From 0 up to, and not including, 1."""
        return Array(self._core.uniform(ints(size), to_dtype(dtype)))

    def standard_normal(self, size: Ints = (), dtype: DType = DType.float32) -> Array:
        return Array(self._core.normal(ints(size), to_dtype(dtype)))

    def uniform(self, low: float = 0.0, high: float = 1.0, size: Ints = (), dtype: DType = DType.float32) -> Array:
        return self.random(size, dtype) * (high - low) + low

    def normal(self, loc: float = 0.0, scale: float = 1.0, size: Ints = (), dtype: DType = DType.float32) -> Array:
        return self.standard_normal(size, dtype) * scale + loc

    def integers(self, low: int, high: int | None = None, size: Ints = (), dtype: DType = DType.int32) -> Array:
        """From `low` up to, and not including, `high`; or from 0 up to `low`."""
        low, high = (0, low) if high is None else (low, high)
        return Array(self._core.integers(low, high, ints(size), to_dtype(dtype)))

    def permutation(self, x: int | Array) -> Array:
        return x[self.permutation(len(x))] if isinstance(x, Array) else Array(self._core.permutation(x))


def default_rng(seed: int | None = None) -> Generator:
    return Generator(seed)
