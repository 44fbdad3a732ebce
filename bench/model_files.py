"""Provides the random model files of a run without holding them all at once."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.quantization_mix import tensor_bytes
from bench.random_gguf import write_random_gguf
from bench.shapes import SHAPES, tensors
from bench.suites import Model

# Few enough that a run which is cut short has written little in vain.
FILES_AT_ONCE = 4


def _file_bytes(model: Model) -> int:
    shape = SHAPES[model.shape]
    return sum(tensor_bytes(tensor, shape, model.mix) for tensor in tensors(shape))


def _scratch_parent(models: list[Model]) -> Path | None:
    """Shared memory if it has room, since writing to a disk is slow and goes on during the timings."""
    shared = Path("/dev/shm")
    return shared if shared.is_dir() and shutil.disk_usage(shared).free > 2 * max(map(_file_bytes, models)) else None


def _waves(models: list[Model], room: float) -> Iterator[list[Model]]:
    wave: list[Model] = []
    for model in models:
        if wave and (len(wave) == FILES_AT_ONCE or sum(map(_file_bytes, [*wave, model])) > room):
            yield wave
            wave = []
        wave.append(model)
    yield wave


def _write_missing(models: list[Model], folder: Path) -> dict[Model, Path]:
    paths = {model: folder / f"{model.shape}-{model.mix}.gguf" for model in models}
    with ProcessPoolExecutor(min(len(models), os.cpu_count() or 1)) as writers:
        jobs = [
            writers.submit(write_random_gguf, SHAPES[model.shape], model.mix, path)
            for model, path in paths.items()
            if not path.exists()
        ]
    for job in jobs:
        job.result()
    return paths


def model_files(models: list[Model], keep_in: Path | None) -> Iterator[tuple[Model, Path]]:
    """Writes a few files side by side, yields them, and deletes them unless `keep_in` names a folder."""
    if keep_in:
        keep_in.mkdir(parents=True, exist_ok=True)
        yield from _write_missing(models, keep_in).items()
        return
    parent = _scratch_parent(models)
    for wave in _waves(models, shutil.disk_usage(parent or tempfile.gettempdir()).free / 2):
        with tempfile.TemporaryDirectory(prefix="weft-bench-", dir=parent) as folder:
            yield from _write_missing(wave, Path(folder)).items()
