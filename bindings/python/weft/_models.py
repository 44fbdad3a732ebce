"""Language and embedding models."""

import json
import os
import queue
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, SupportsIndex, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

RecurrentState = _core.RecurrentState


class Options(TypedDict, total=False):
    """Sampling settings that are left out take the model's defaults. A temperature of 0 is greedy.

    The reply can be held to one of a JSON schema, a regular expression, and a grammar in Lark.
    """

    raw: bool
    system: str
    max_tokens: int
    stop: str | Sequence[str]
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repeat_penalty: float
    presence_penalty: float
    frequency_penalty: float
    seed: int
    json_schema: Mapping[str, Any] | str | None
    regex: str | None
    grammar: str | None
    state: RecurrentState | None
    beam: int


class TranslateOptions(TypedDict, total=False):
    """Languages are codes or names. What is left out follows the model's settings, and the format is "text"."""

    source: str | None
    target: str | None
    beam: int | None
    format: Literal["text", "html", "srt"]
    max_tokens: int


class Reply(str):
    """A reply's text, with how it came about. `finish_reason` is "stop" or "length"."""

    prompt_ids: list[int]
    token_ids: list[int]
    finish_reason: str


def _reply(result: _core.Reply) -> Reply:
    reply = Reply(result.text)
    reply.prompt_ids, reply.token_ids, reply.finish_reason = result.prompt_ids, result.token_ids, result.finish_reason
    return reply


def _check_names(options: Mapping[str, object], kind: type) -> None:
    if unknown := options.keys() - kind.__annotations__.keys():
        raise TypeError(f"unknown options {sorted(unknown)}; the options are {list(kind.__annotations__)}")


def _grammar(options: Mapping[str, object]) -> _core.Grammar | None:
    given = [(kind, options[kind.name]) for kind in _core.GrammarKind if options.get(kind.name) is not None]
    if len(given) > 1:
        raise TypeError("a reply can follow only one of json_schema, regex and grammar")
    for kind, source in given:
        return _core.Grammar(kind, source if isinstance(source, str) else json.dumps(source))
    return None


def _never() -> bool:
    """Polled between steps, which is also when Python sees Ctrl-C."""
    return False


class Model:
    """A model on the GPU. Calls from several threads take turns."""

    def __init__(self, core: _core.Model) -> None:
        self._core = core
        self._lock = threading.Lock()
        self.vocabulary = core.vocabulary
        self.context = core.context

    def _options(self, options: Options, cancelled: Callable[[], bool] = _never) -> _core.GenerateOptions:
        _check_names(options, Options)
        sampling = self._core.default_sampling()
        for name, value in options.items():
            if hasattr(sampling, name):
                setattr(sampling, name, value)
        stop = options.get("stop", ())
        stops = [stop] if isinstance(stop, str) else list(stop)
        return _core.GenerateOptions(
            options.get("raw", False),
            options.get("system", ""),
            options.get("max_tokens", 0),
            sampling,
            stops,
            cancelled,
            options.get("beam", 0),
            options.get("state"),
            _grammar(options),
        )

    def generate(self, prompt: str, **options: Unpack[Options]) -> Reply:
        """Answers the prompt as a user's message. With `raw`, or if there is no chat template, continues it."""
        with self._lock:
            return _reply(self._core.generate(prompt, self._options(options)))

    def generate_batch(
        self,
        prompts: Iterable[str],
        states: Sequence[RecurrentState | None] | None = None,
        **options: Unpack[Options],
    ) -> list[Reply]:
        """Like `generate` for each prompt, with many running at once. `states` has one to start from for each."""
        if isinstance(prompts, str):
            raise TypeError("prompts is one string; use generate, or pass a list")
        texts = list(prompts)
        starts = [options.get("state")] * len(texts) if states is None else states
        settings = [self._options(options | {"state": start}) for _, start in zip(texts, starts, strict=True)]
        with self._lock:
            return [_reply(result) for result in self._core.generate_batch(texts, settings)]

    def stream(self, prompt: str, **options: Unpack[Options]) -> Iterator[str]:
        """Yields the text of `generate` as it comes. Closing the iterator stops the model."""
        pieces: queue.SimpleQueue[str | Exception | None] = queue.SimpleQueue()
        closed = threading.Event()
        reader = threading.current_thread()
        settings = self._options(
            options, lambda: closed.is_set() or (reader is threading.main_thread() and not reader.is_alive())
        )

        def produce() -> None:
            try:
                with self._lock:
                    self._core.stream(prompt, pieces.put, settings)
            except Exception as error:
                pieces.put(error)
            finally:
                pieces.put(None)

        threading.Thread(target=produce).start()
        try:
            while (piece := pieces.get()) is not None:
                if isinstance(piece, Exception):
                    raise piece
                yield piece
        finally:
            closed.set()

    def chat(self, messages: Iterable[Mapping[str, str]], **options: Unpack[Options]) -> Reply:
        """The assistant's next turn, after messages with a "role" and a "content"."""
        turns = [_core.Message(message["role"], message["content"]) for message in messages]
        with self._lock:
            return _reply(self._core.chat(turns, self._options(options)))

    def tune(self) -> None:
        """Keeps the fastest tilings of a language model's kernels for this GPU. It takes some seconds."""
        with self._lock:
            self._core.tune()

    @property
    def is_tuned(self) -> bool:
        return self._core.is_tuned

    def logits(self, ids: Iterable[SupportsIndex], state: RecurrentState | None = None) -> NDArray[np.float32]:
        """One row for each position."""
        with self._lock:
            return self._core.logits(_as_ids(ids), state)

    def layer_outputs(self, ids: Iterable[SupportsIndex], state: RecurrentState | None = None) -> NDArray[np.float32]:
        """The residual stream after each layer, as [layers, positions, width]."""
        tokens = _as_ids(ids)
        with self._lock:
            layers = self._core.layer_outputs(tokens, state)
        return layers.reshape(len(layers), len(tokens), -1)

    def state_after(self, text: str | Iterable[SupportsIndex], state: RecurrentState | None = None) -> RecurrentState:
        """What a recurrent model remembers after a raw text or its ids. A state never changes, and so needs no copy."""
        ids = self.tokenize(text) if isinstance(text, str) else _as_ids(text)
        with self._lock:
            return self._core.state_after(ids, state)

    def load_state(self, path: str | os.PathLike[str]) -> RecurrentState:
        """Reads a state that this model saved, or a tuned RWKV state."""
        return self._core.load_state(path)

    def state_from(self, values: ArrayLike) -> RecurrentState:
        """A state with these values, laid out as another's `values` are."""
        return self._core.state_from(np.ascontiguousarray(values, np.float32))

    def embed(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """One row for each text, or a vector for a lone one. Warns of texts that were cut to `context` tokens."""
        cut: list[int] = []
        with self._lock:
            vectors = self._core.embed([texts] if isinstance(texts, str) else list(texts), cut.append)
        if cut:
            warnings.warn(f"the texts at {cut} were cut to {self.context} tokens", stacklevel=2)
        return vectors.reshape(-1) if isinstance(texts, str) else vectors

    @overload
    def translate(self, texts: str, **options: Unpack[TranslateOptions]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, texts: Iterable[str], **options: Unpack[TranslateOptions]) -> list[str]: ...
    def translate(self, texts: str | Iterable[str], **options: Unpack[TranslateOptions]) -> str | list[str]:
        """Translates a document, or each of several. Warns of sentences whose translations reached their limit."""
        _check_names(options, TranslateOptions)
        formats, name = _core.DocumentFormat.__members__, options.get("format", "text")
        if name not in formats:
            raise ValueError(f"unknown format {name!r}; the formats are {list(formats)}")
        cut: list[str] = []
        with self._lock:
            results = self._core.translate(
                [texts] if isinstance(texts, str) else list(texts),
                options.get("source") or "",
                options.get("target") or "",
                options.get("beam") or 0,
                formats[name],
                options.get("max_tokens", 0),
                cut.append,
                _never,
            )
        if cut:
            warnings.warn(f"{len(cut)} translations were cut at their limit, first that of {cut[0]!r}", stacklevel=2)
        return results[0] if isinstance(texts, str) else results

    def tokenize(self, text: str) -> list[int]:
        return self._core.tokenize(text)

    def detokenize(self, ids: Iterable[SupportsIndex]) -> str:
        return self._core.detokenize(_as_ids(ids))


def _as_ids(ids: Any) -> list[int]:
    return [token.__index__() for token in (ids.tolist() if hasattr(ids, "tolist") else ids)]


def load(
    model: str | os.PathLike[str],
    quantize: str | None = None,
    *,
    context: int = 0,
    device: str = "",
    lora: str | os.PathLike[str] = "",
    lora_scale: float = 1,
    cache_bits: int = 16,
) -> Model:
    """`model` is a file, a Hugging Face folder or a hub name. `quantize` is a format for its float matrices."""
    return Model(_core.load(os.fspath(model), quantize or "", context, device, os.fspath(lora), lora_scale, cache_bits))
