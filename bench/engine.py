"""What is measured in the same way for every engine."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.process import Command, peak_memory, timed_output
from bench.suites import GENERATED, Case

type Figures = Iterator[tuple[Case, float]]

# The random models' tokenizers make one token of each " a".
SHORT_PROMPT, LONG_PROMPT = " a" * 15, " a" * 511
CONTEXT = 1024
TEMPERATURE, TOP_P = 0.8, 0.95


def comma_list(values: Iterable[int]) -> str:
    return ",".join(map(str, sorted(set(values)))) or "0"


def _sweep_of(case: Case) -> tuple[object, ...]:
    """Cases that differ along one axis share a launch, without the waste of a full cross product."""
    if case.metric in ("stream", "first_token"):
        return ("launch",)
    if case.metric in ("gpu_memory", "host_memory"):
        return ("memory",)
    return ("rates", case.disable, case.depth > 0, case.batch > 1)


def sweeps(cases: Iterable[Case]) -> list[list[Case]]:
    groups: dict[tuple[object, ...], list[Case]] = {}
    for case in dict.fromkeys(cases):
        groups.setdefault(_sweep_of(case), []).append(case)
    return list(groups.values())


def streamed_rate(pieces: list[tuple[float, bytes]]) -> float:
    """Tokens a second after the first piece. The random models' tokens are words that start with a space."""
    tokens = sum(piece.count(b" ") for _, piece in pieces[1:])
    return tokens / (pieces[-1][0] - pieces[0][0]) if tokens else 0


@dataclass(frozen=True)
class Engine(ABC):
    name: str
    binaries: Path
    runs: int

    @abstractmethod
    def generate_command(self, model: Path, prompt: str, tokens: int) -> Command:
        """Continues a raw prompt with top-p sampling, and streams only the new text to stdout."""

    @abstractmethod
    def rates(self, model: Path, sweep: list[Case]) -> Figures:
        """Median tokens a second of prefill and decode, as the engine's own benchmark reports them."""

    def measure(self, model: Path, sweep: list[Case]) -> Figures:
        """The figures of one of sweeps(), each as soon as it is known."""
        methods: dict[object, Callable[[Path, list[Case]], Figures]] = {
            "launch": self._launches,
            "memory": self._memory,
            "rates": self.rates,
        }
        return (
            (case, value) for case, value in methods[_sweep_of(sweep[0])[0]](model, sweep) if case in sweep and value
        )

    def _launches(self, model: Path, sweep: list[Case]) -> Figures:
        tokens = max(2, *(case.tokens for case in sweep))
        command = self.generate_command(model, SHORT_PROMPT, tokens)
        _warming, *launches = (timed_output(command) for _ in range(1 + self.runs))
        yield Case("first_token"), statistics.median(pieces[0][0] for pieces in launches)
        yield Case("stream", tokens), statistics.median(map(streamed_rate, launches))

    def _memory(self, model: Path, _: list[Case]) -> Figures:
        command = self.generate_command(model, LONG_PROMPT, GENERATED)
        timed_output(command)  # Warms the shader cache, since compiling takes host memory.
        gpu, host = peak_memory(command)
        yield Case("gpu_memory"), gpu
        yield Case("host_memory"), host
