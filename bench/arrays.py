"""Times weft's arrays from Python and C++, beside eager PyTorch and the reference shaders, and checks the results."""

import argparse
import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import weft

SAMPLE_SECONDS = 0.008
SIZES = ["loop:1000", "embed:32768", "nf4:4096", "25x40", "1000x1000", "1001x999", "10000x10000", "10001x9999"]
FUSED = {"x * a + b", "kron", "seven maps", "softmax", "layer norm"}  # The other cases of a matrix are single ops.

type Cases = Iterator[tuple[str, Callable[[], Any]]]


@dataclass(frozen=True)
class Library:
    xp: Any
    upload: Callable[[Any], Any]
    submit: Callable[[Any], object]
    wait: Callable[[], object]
    download: Callable[[Any], Any]

    def noise(self, *shape: int) -> Any:
        """The same for each library. A prime count of values repeats, since drawing them all would take seconds."""
        return self.upload(np.resize(np.random.default_rng(shape).random(1_000_003, np.float32) - 0.5, shape))


def matrix_cases(library: Library, rows: int, columns: int) -> Cases:
    xp, ours = library.xp, library.xp is weft
    x, row = library.noise(rows, columns), library.noise(columns)
    flat = xp.reshape(x, (-1,))
    ids = library.upload(np.random.default_rng(0).permutation(rows))
    block = min(64, round(math.sqrt(min(rows, columns)))) | columns % 2
    a, b = library.noise(rows // block, columns // block), library.noise(block, block)
    left = library.noise(min(rows, 4096 - rows % 2), min(columns, 4096 - columns % 2))
    right = library.noise(*left.shape[::-1])
    library.submit(flat)
    greatest: Any = weft.max if ours else torch.amax
    cumsum: Any = weft.cumulative_sum if ours else torch.cumsum

    def softmax() -> Any:
        powers = xp.exp(x - greatest(x, axis=1, keepdims=True))
        return powers / xp.sum(powers, axis=1, keepdims=True)

    def layer_norm() -> Any:
        centred = x - xp.mean(x, axis=1, keepdims=True)
        return centred * xp.rsqrt(xp.mean(centred * centred, axis=1, keepdims=True) + 1e-5)

    yield "x * a + b", lambda: x * 2 + 1
    yield "add a row", lambda: x + row
    yield "kron", lambda: xp.kron(a, b)
    yield "seven maps", lambda: xp.exp(-xp.abs(x * 2 + 1)) * x - 3
    yield "softmax", softmax
    yield "layer norm", layer_norm
    yield "exp", lambda: xp.exp(x)
    yield "transpose", lambda: x.T if ours else x.T.contiguous()
    yield "sum of all", lambda: xp.sum(flat)
    yield "sum of axis 0", lambda: xp.sum(x, axis=0)
    yield "sum of axis 1", lambda: xp.sum(x, axis=1)
    yield "cumsum of all", lambda: cumsum(flat, axis=0)
    yield "cumsum of axis 0", lambda: cumsum(x, axis=0)
    yield "cumsum of axis 1", lambda: cumsum(x, axis=1)
    yield "argmax of all", lambda: xp.argmax(flat)
    yield "argmax of axis 1", lambda: xp.argmax(x, axis=1)
    yield "gather", lambda: x[ids]
    yield "matmul", lambda: left @ right
    yield "sort of all", lambda: weft.sort(flat) if ours else flat.sort().values
    yield "argsort of all", lambda: xp.argsort(flat, stable=True)
    yield "sort of axis 1", lambda: weft.sort(x) if ours else x.sort().values


def embed_cases(library: Library, tokens: int) -> Cases:
    table, positions = library.noise(24000, 448), library.noise(32, 448)
    ids = library.upload(np.random.default_rng(0).integers(0, len(table), tokens, np.int32))
    places = library.upload(np.arange(tokens, dtype=np.int32) % len(positions))
    yield "embed", lambda: table[ids] * 448**0.5 + positions[places]


def nf4_cases(library: Library, side: int) -> Cases:
    """PyTorch has no such product."""
    if library.xp is weft:
        x, weights = library.noise(min(side, 512), side), weft.quantize(library.noise(side, side), "nf4")
        yield "NF4 matmul", lambda: weft.quantized_matmul(x, weights)


def loop_cases(library: Library, steps: int) -> Cases:
    start = library.noise(1000)

    def loop(each: bool) -> Any:
        x = start
        for step in range(steps):
            x = x + step
            if each:
                library.submit(x)
        return x

    yield "small op", lambda: loop(False)
    yield "small op, each evaluated", lambda: loop(True)


def cases(library: Library, size: str) -> Cases:
    kind, _, number = size.partition(":")
    if number:
        return {"embed": embed_cases, "nf4": nf4_cases, "loop": loop_cases}[kind](library, int(number))
    rows, columns = size.split("x")
    return matrix_cases(library, int(rows), int(columns))


def microseconds(library: Library, compute: Callable[[], Any]) -> float:
    """The median of three samples, each of which ends by waiting for the device."""

    def sample(repeats: int) -> float:
        submit, start = library.submit, time.perf_counter()
        for _ in range(repeats):
            submit(compute())
        library.wait()
        return (time.perf_counter() - start) / repeats

    once = sample(1)
    repeats = math.ceil(SAMPLE_SECONDS / (once if once > SAMPLE_SECONDS else sample(8)))
    return 1e6 * statistics.median(sample(repeats) for _ in range(3))


def spot_check(library: Library, result: Any) -> Any:
    """Some elements from all over a result, which is computed whole."""
    library.submit(result)
    flat = library.xp.reshape(result, (-1,))
    return library.download(flat[:: len(flat) // 1009 + 1])


def native_times(program: Path, reference: Path | None, sizes: list[str]) -> dict[tuple[str, ...], float]:
    """By case, size, and "C++" or "reference"."""
    options = ["--reference", str(reference)] if reference else []
    lines = subprocess.run([program, *options, *sizes], stdout=subprocess.PIPE, text=True, check=True).stdout
    return {tuple(fields[:3]): float(fields[3]) for fields in (line.split("\t") for line in lines.splitlines())}


def compare(libraries: list[Library], size: str, native: dict[tuple[str, ...], float]) -> None:
    ours, theirs = (dict(cases(library, size)) for library in libraries)
    steps = int(size.removeprefix("loop:")) if size.startswith("loop:") else 1
    singles = []
    for name, compute in ours.items():
        result = spot_check(libraries[0], compute())
        python, peer, note = microseconds(libraries[0], compute) / steps, math.nan, ""
        if name in theirs:
            expected = spot_check(libraries[1], theirs[name]())
            peer = microseconds(libraries[1], theirs[name]) / steps
            note = "" if np.abs(result - expected).max() <= 1e-4 * np.abs(expected).max() else " (results differ)"
        cpp, shader = (native.get((name, size, who), math.nan) for who in ("C++", "reference"))
        cells = [f"{time:.1f}" for time in (python, cpp, peer, shader)]
        cells += [f"{time / python:.2f}x" for time in (peer, shader)]
        print(f"| {name}{note} | {size} | {' | '.join('' if 'nan' in cell else cell for cell in cells)} |", flush=True)
        if "x" in size and name not in FUSED:
            singles.append(peer / python)
    if singles:
        print(f"| single ops, geometric mean | {size} | | | | | {statistics.geometric_mean(singles):.2f}x | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES, help="ROWSxCOLUMNS, embed:TOKENS, nf4:SIDE or loop:STEPS")
    parser.add_argument("--reference", type=Path, help="the folder of the reference shaders")
    parser.add_argument("--bin", type=Path, default=os.environ.get("WEFT_BIN", "build/bin"), help="has arrays_bench")
    arguments = parser.parse_args()
    native = native_times(arguments.bin / "arrays_bench", arguments.reference, arguments.sizes)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch_wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    libraries = [
        Library(weft, weft.asarray, weft.eval, weft.synchronize, np.asarray),
        Library(torch, lambda x: torch.tensor(x, device=device), id, torch_wait, lambda x: x.cpu().numpy()),
    ]
    print(f"weft on {weft.current_device().name}; PyTorch {torch.__version__} on {device}. Times are in µs.\n")
    print("| case | size | Python | C++ | PyTorch | reference | Python against PyTorch | against the reference |")
    print("| --- | --- |" + " ---: |" * 6)
    for size in arguments.sizes:
        compare(libraries, size, native)


if __name__ == "__main__":
    main()
