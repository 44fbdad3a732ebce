"""When and how arrays are computed: evaluation, tracing, and the user's own kernels."""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from . import _core
from ._arguments import Ints, handles, ints, wrap_all
from ._array import Array, asarray

P = ParamSpec("P")
R = TypeVar("R")

_ARRAYS = (Array, np.ndarray)


def eval(*arrays: Array) -> None:
    """Submits the work that the arrays need, without waiting for it. They then keep their values on the GPU."""
    if len(arrays) == 1 and type(arrays[0]) is Array:
        _core.eval(arrays[0]._handle)
    else:
        _core.eval(handles(arrays))


def explain(*arrays: Array) -> list[_core.KernelText]:
    """The kernels that computing the arrays takes, each with its `name`, `workgroups` and `wgsl`."""
    return _core.explain(handles(arrays))


def _replace_leaves(tree: Any, replace: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {name: _replace_leaves(item, replace) for name, item in tree.items()}
    if not isinstance(tree, list | tuple):
        return replace(tree)
    items = [_replace_leaves(item, replace) for item in tree]
    return tree._make(items) if hasattr(tree, "_make") else type(tree)(items)


def _outline(tree: Any, found: list[_core.Handle]) -> tuple[Any, ...]:
    """What a trace depends on. Adds the tree's arrays to `found`."""
    if isinstance(tree, _ARRAYS):
        x = asarray(tree)
        found.append(x._handle)
        return Array, x.shape, x.dtype
    if isinstance(tree, dict):
        return dict, *((name, _outline(item, found)) for name, item in tree.items())
    if isinstance(tree, list | tuple):
        return type(tree), *(_outline(item, found) for item in tree)
    return type(tree), repr(tree) if isinstance(tree, float | complex) else tree  # 0.0 equals -0.0, and NaN nothing.


def _with_arrays(tree: Any, replacements: Iterator[_core.Handle]) -> Any:
    return _replace_leaves(tree, lambda leaf: Array(next(replacements)) if isinstance(leaf, _ARRAYS) else leaf)


def compile(function: Callable[P, R]) -> Callable[P, R]:
    """Traces the function once for each set of shapes, types and other arguments, and then replays its kernels.

    Arguments and results may be nested in tuples, lists and dicts. Only results leave the function: its assignments
    to arguments do not, and what it captures or draws at random keeps the value that it had when traced.
    """
    traces: dict[Hashable, tuple[_core.Trace, Any]] = {}

    def trace(arguments: Any, inputs: list[_core.Handle]) -> tuple[_core.Trace, Any]:
        results = []

        def call(stand_ins: Sequence[_core.Handle]) -> list[_core.Handle]:
            args, kwargs = _with_arrays(arguments, iter(stand_ins))
            results.append(function(*args, **kwargs))
            outputs: list[_core.Handle] = []
            _outline(results[0], outputs)
            return outputs

        return _core.trace(call, inputs), results[0]

    @functools.wraps(function)
    def replay(*args: P.args, **kwargs: P.kwargs) -> Any:
        inputs: list[_core.Handle] = []
        key = _outline((args, kwargs), inputs)
        if any(x.traced for x in inputs):
            args, kwargs = _with_arrays((args, kwargs), iter(inputs))
            return function(*args, **kwargs)
        if key not in traces:
            traces[key] = trace((args, kwargs), inputs)
        kernels, result = traces[key]
        return _with_arrays(result, iter(kernels(inputs)))

    return replay


class Kernel:
    """A WGSL compute shader whose entry point is `main`. Group 0 binds the inputs, and then the outputs."""

    def __init__(
        self, source: str, *, defines: Mapping[str, object] | None = None, includes: Mapping[str, str] | None = None
    ) -> None:
        texts = {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in (defines or {}).items()
        }
        self._core = _core.kernel(source, texts, dict(includes or {}))

    def __call__(
        self, *inputs: Array, outputs: Sequence[tuple[Ints, _core.DType]], workgroups: int
    ) -> tuple[Array, ...]:
        """Runs on new outputs of these shapes and types, which start as zeros."""
        return wrap_all(self._core(handles(inputs), [(ints(shape), dtype) for shape, dtype in outputs], workgroups))


kernel = Kernel
