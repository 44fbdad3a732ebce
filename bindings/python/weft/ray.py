"""Generation, translation and embedding as stages of a Ray Data pipeline. Needs the extra `weft-gpu[ray]`."""

import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, Dataset

from ._core import DeviceError, Error, list_devices
from ._models import Model, Options, TranslateOptions, _check_names, load

__all__ = ["embed", "generate", "translate"]

_Job = Callable[[Model, list[str]], list[tuple[Any, ...]]]  # For each text, a value for each new column.


class StageOptions(TypedDict, total=False):
    """`gpus` is each replica's share of a GPU. `load` has arguments for `weft.load`, and `remote` for Ray's actors."""

    replicas: int | tuple[int, int]
    gpus: float
    batch_size: int
    error_column: str
    load: Mapping[str, Any]
    remote: Mapping[str, Any]


class GenerateStageOptions(StageOptions, Options, total=False):
    pass


class TranslateStageOptions(StageOptions, TranslateOptions, total=False):
    pass


def generate(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "prompt",
    output: str = "reply",
    **options: Unpack[GenerateStageOptions],
) -> Dataset:
    """Adds the reply to each prompt as `output`, and why it ended as `output` + "_finish_reason"."""
    _check_names(options, GenerateStageOptions)
    fields = [pa.field(output, pa.large_string()), pa.field(f"{output}_finish_reason", pa.string())]
    return _stage(dataset, model, column, fields, _generate, options)


def translate(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "text",
    output: str = "translation",
    **options: Unpack[TranslateStageOptions],
) -> Dataset:
    """Adds the translation of each document as `output`."""
    _check_names(options, TranslateStageOptions)
    return _stage(dataset, model, column, [pa.field(output, pa.large_string())], _translate, options)


def embed(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str = "text",
    output: str = "embedding",
    **options: Unpack[StageOptions],
) -> Dataset:
    """Adds the vector of each text as `output`."""
    _check_names(options, StageOptions)
    return _stage(dataset, model, column, [pa.field(output, pa.list_(pa.float32()))], _embed, options)


def _generate(model: Model, texts: list[str], **options: Any) -> list[tuple[Any, ...]]:
    return [(str(reply), reply.finish_reason) for reply in model.generate_batch(texts, **options)]


def _translate(model: Model, texts: list[str], **options: Any) -> list[tuple[Any, ...]]:
    return [(text,) for text in model.translate(texts, **options)]


def _embed(model: Model, texts: list[str]) -> list[tuple[Any, ...]]:
    return [(vector,) for vector in model.embed(texts)]


def _stage(
    dataset: Dataset,
    model: str | os.PathLike[str],
    column: str,
    fields: list[pa.Field],
    job: _Job,
    options: Mapping[str, Any],
) -> Dataset:
    if not ray.is_initialized():
        ray.init()
    cluster_gpus = ray.cluster_resources().get("GPU", 0)  # type: ignore[no-untyped-call]
    gpus = options.get("gpus", min(cluster_gpus, 1))
    if not 0 <= gpus <= 1:
        raise ValueError(f"gpus is {gpus}, but a replica runs on one GPU; give a share from 0 to 1")
    replicas = options.get("replicas", max(int(cluster_gpus) * int(1 / gpus), 1) if gpus else 1)
    fewest, most = (replicas, replicas) if isinstance(replicas, int) else replicas

    job = partial(job, **{name: value for name, value in options.items() if name not in StageOptions.__annotations__})
    name = Path(model).absolute() if Path(model).exists() else model  # Actors have another working folder.
    return dataset.map_batches(
        _Replica,
        fn_constructor_args=(name, options.get("load", {}), job, column, fields, options.get("error_column")),
        compute=ActorPoolStrategy(min_size=fewest, max_size=most),
        num_gpus=gpus,
        batch_size=options.get("batch_size", 256),
        batch_format="pyarrow",
        **options.get("remote", {}),
    )


def _assigned_device() -> str:
    """Ray confines CUDA to an actor's GPU, but not Vulkan. Both number the GPUs in the order of the PCI bus."""
    assigned = ray.get_runtime_context().get_accelerator_ids().get("GPU")
    gpus = [device.name for device in list_devices() if device.kind != "software"]
    if not assigned:
        if not gpus:
            warnings.warn("weft has no GPU here, and runs far slower on the CPU", stacklevel=1)
        return ""
    if not assigned[0].isdigit() or int(assigned[0]) >= len(gpus):
        raise DeviceError(
            f"Ray gave this replica GPU {assigned[0]}, which is no index of the GPUs that weft sees, {gpus}; install "
            "the GPU's Vulkan driver, and list GPUs by index in CUDA_VISIBLE_DEVICES"
        )
    return assigned[0]


class _Replica:
    """An actor with one model. It keeps nothing between batches, so Ray may give a lost batch to any other."""

    def __init__(
        self,
        model: str | os.PathLike[str],
        load_options: Mapping[str, Any],
        job: _Job,
        column: str,
        fields: list[pa.Field],
        error_column: str | None,
    ) -> None:
        device = load_options.get("device") or _assigned_device()
        self._job = partial(job, load(model, **{**load_options, "device": device}))
        self._column = column
        self._keeps_errors = error_column is not None
        self._fields = [*fields, pa.field(error_column, pa.string())] if self._keeps_errors else fields

    def __call__(self, batch: pa.Table) -> pa.Table:
        texts = self._texts(batch)
        present = [text for text in texts if text is not None]
        results = iter(self._run(present) if present else [])
        rows = [(None,) * len(self._fields) if text is None else next(results) for text in texts]
        batch = batch.drop_columns([field.name for field in self._fields if field.name in batch.column_names])
        for index, field in enumerate(self._fields):
            batch = batch.append_column(field, pa.array([row[index] for row in rows], field.type))
        return batch

    def _texts(self, batch: pa.Table) -> list[str | None]:
        if self._column not in batch.column_names:
            raise KeyError(f"there is no column {self._column!r}; the columns are {batch.column_names}")
        texts: list[str | None] = batch[self._column].to_pylist()
        if not all(isinstance(text, str | None) for text in texts):
            raise TypeError(f"the column {self._column!r} holds {batch[self._column].type}, not text")
        return texts

    def _run(self, texts: list[str]) -> list[tuple[Any, ...]]:
        """With an error column, halves a batch that fails until the rows to blame stand alone."""
        if not self._keeps_errors:
            return self._job(texts)
        try:
            return [(*row, None) for row in self._job(texts)]
        except DeviceError:
            raise
        except Error as error:
            if len(texts) == 1:
                return [(*[None] * (len(self._fields) - 1), str(error))]
        half = len(texts) // 2
        return self._run(texts[:half]) + self._run(texts[half:])
