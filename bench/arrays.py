"""Times weft's arrays beside eager PyTorch, and checks that their results agree."""

import argparse
import functools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

import weft

SAMPLE_SECONDS = 0.02
SHAPES = ["25x40", "1001x999", "10000x10000"]


@dataclass(frozen=True)
class Library:
    xp: Any
    upload: Callable[[Any], Any]
    submit: Callable[[Any], object]
    wait: Callable[[], object]
    download: Callable[[Any], Any]


def chain(xp: Any, x: Any) -> Any:
    return xp.exp(-xp.abs(x * 2 + 1)) * x - 3


def softmax(xp: Any, x: Any) -> Any:
    powers = xp.exp(x - (xp.max if xp is weft else xp.amax)(x, axis=1, keepdims=True))
    return powers / xp.sum(powers, axis=1, keepdims=True)


def layer_norm(xp: Any, x: Any) -> Any:
    centred = x - xp.mean(x, axis=1, keepdims=True)
    return centred * xp.rsqrt(xp.mean(centred * centred, axis=1, keepdims=True) + 1e-5)


# Each takes the library, a matrix, one of its rows, and indices of its rows.
CASES: dict[str, Callable[[Any, Any, Any, Any], Any]] = {
    "x * a + b": lambda xp, x, row, ids: x * 2 + 1,
    "add a row": lambda xp, x, row, ids: x + row,
    "seven maps": lambda xp, x, row, ids: chain(xp, x),
    "softmax": lambda xp, x, row, ids: softmax(xp, x),
    "layer norm": lambda xp, x, row, ids: layer_norm(xp, x),
    "transpose": lambda xp, x, row, ids: x.T if xp is weft else x.T.contiguous(),
    "sum of all": lambda xp, x, row, ids: xp.sum(x),
    "sum of axis 0": lambda xp, x, row, ids: xp.sum(x, axis=0),
    "sum of axis 1": lambda xp, x, row, ids: xp.sum(x, axis=1),
    "cumsum": lambda xp, x, row, ids: weft.cumulative_sum(x, axis=1) if xp is weft else x.cumsum(1),
    "argmax": lambda xp, x, row, ids: xp.argmax(x, axis=1),
    "gather": lambda xp, x, row, ids: x[ids],
    "matmul": lambda xp, x, row, ids: x[:4096, :4096] @ x[:4096, :4096].T,
    "sort": lambda xp, x, row, ids: weft.sort(x) if xp is weft else x.sort().values,
}


def microseconds(library: Library, compute: Callable[[], Any]) -> float:
    """The best of three samples, each of which ends by waiting for the device."""

    def sample(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            library.submit(compute())
        library.wait()
        return (time.perf_counter() - start) / repeats

    repeats = math.ceil(SAMPLE_SECONDS / sample(1))
    return 1e6 * min(sample(repeats) for _ in range(3))


def small_op_microseconds(library: Library) -> float:
    steps = 4096
    start = library.upload(np.zeros(1000, np.float32))
    return microseconds(library, lambda: functools.reduce(lambda x, _: x + 1, range(steps), start)) / steps


def spot_check(library: Library, result: Any) -> Any:
    """Some elements from all over a result, which is computed whole."""
    library.submit(result)
    flat = library.xp.reshape(result, (-1,))
    return library.download(flat[:: len(flat) // 1009 + 1])


def report(case: str, shape: str, times: list[float], note: str = "") -> None:
    print(f"| {case} | {shape} | {times[0]:.1f} | {times[1]:.1f} | {times[1] / times[0]:.2f}{note} |", flush=True)


def compare(libraries: list[Library], shape: str) -> None:
    rows, columns = map(int, shape.split("x"))
    random = np.random.default_rng(0)
    x = random.random((rows, columns), np.float32) - 0.5
    hosts = (x, x[0], random.permutation(rows))
    inputs = [[library.upload(host) for host in hosts] for library in libraries]
    for name, case in CASES.items():
        computes = [functools.partial(case, library.xp, *own) for library, own in zip(libraries, inputs, strict=True)]
        ours, theirs = (spot_check(library, compute()) for library, compute in zip(libraries, computes, strict=True))
        agree = np.abs(ours - theirs).max() <= 1e-4 * np.abs(theirs).max()
        times = [microseconds(library, compute) for library, compute in zip(libraries, computes, strict=True)]
        report(name, shape, times, "" if agree else " (results differ)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, help="ROWSxCOLUMNS")
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch_wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    libraries = [
        Library(weft, weft.asarray, weft.eval, weft.synchronize, np.asarray),
        Library(torch, lambda x: torch.tensor(x, device=device), id, torch_wait, lambda x: x.cpu().numpy()),
    ]
    print(f"weft on {weft.current_device().name}; PyTorch {torch.__version__} on {device}\n")
    print("| case | shape | weft µs | PyTorch µs | speed-up |\n| --- | --- | --- | --- | --- |")
    report("small op in a loop", "1000", [small_op_microseconds(library) for library in libraries])
    for shape in arguments.shapes:
        compare(libraries, shape)


if __name__ == "__main__":
    main()
