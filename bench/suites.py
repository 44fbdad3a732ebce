"""What is measured, what it is compared with, and the goals."""

from dataclasses import dataclass, replace
from typing import Literal

type Metric = Literal["prefill", "decode", "stream", "first_token", "gpu_memory", "host_memory"]

WEFT = "weft"
EVERY_FEATURE = "f16,subgroups,dot4,matrix,immediates,f64,limits"
GENERATED = 128
# Steps at depth or in a batch take longer, so fewer give as steady a rate.
GENERATED_SLOWLY = 32


@dataclass(frozen=True)
class Model:
    shape: str
    mix: str

    def __str__(self) -> str:
        return f"{self.shape}:{self.mix}"


@dataclass(frozen=True)
class Case:
    """One figure of one engine on one model."""

    metric: Metric
    tokens: int = 0  # Of the prompt for "prefill"; otherwise generated for each sequence.
    depth: int = 0
    batch: int = 1
    disable: str = ""

    def __str__(self) -> str:
        changed = (f"{key}={value}" for key, value in vars(self).items() if value != getattr(Case, key, self.metric))
        return " ".join([self.metric, *changed])


DECODE = Case("decode", GENERATED)


@dataclass(frozen=True)
class Row:
    """A line of the report. `floor` and `target` are ratios to what it is set against, where more is better."""

    label: str
    model: Model
    case: Case
    floor: float | None
    target: float | None
    against: Literal["peer", "weft's decode", "TFLOP/s", "copy bandwidth"] = "peer"

    @property
    def weft_cases(self) -> list[Case]:
        return [self.case, DECODE] if self.against == "weft's decode" else [self.case]

    @property
    def peer_cases(self) -> list[Case]:
        return [replace(self.case, disable="")] if self.against == "peer" else []


SMALL, LARGE = "llama-3.2-1b", "llama-3.1-8b"
TUNED = [Model(shape, mix) for shape in (SMALL, LARGE) for mix in ("q4_0", "q4_k_m")]
WIDE = [Model(shape, mix) for shape in (SMALL, LARGE) for mix in ("q8_0", "f16")]
UNTUNED = [
    *(Model(shape, "q4_k_m") for shape in ("qwen2.5-0.5b", "qwen2.5-7b", "smollm2-135m")),
    *(Model(shape, "f16") for shape in ("smollm2-135m", "gpt2")),
    *(Model(shape, mix) for shape in (SMALL, LARGE) for mix in ("q5_k_m", "q6_k")),
]
FAMILY_SHAPES = [
    "qwen3-8b",
    "qwen3-30b-a3b",
    "qwen3.5-4b",
    "qwen3.5-35b-a3b",
    "gemma-2-2b",
    "gemma-3-4b",
    "gemma-4-e2b",
]
FAMILY_SHAPES += ["gemma-4-26b-a4b", "phi-3-mini", "smollm3-3b", "lfm2-1.2b"]
FAMILIES = [Model(shape, "q4_k_m") for shape in FAMILY_SHAPES]


def _tuned(label: str, case: Case, floor: float, target: float) -> list[Row]:
    return [Row(label, model, case, floor, target) for model in TUNED]


def _prefill(tokens: int, floor: float) -> list[Row]:
    return _tuned(f"prefill of {tokens:,}", Case("prefill", tokens), floor, 2)


def _depth(tokens: int) -> list[Row]:
    return _tuned(f"decode after {tokens:,}", Case("decode", GENERATED_SLOWLY, depth=tokens), 1.2, 2)


def _batch(sequences: int) -> list[Row]:
    return _tuned(f"decode of {sequences} sequences", Case("decode", GENERATED_SLOWLY, batch=sequences), 1, 2)


SUITES: dict[str, list[Row]] = {
    "core": [
        *(Row("decode", model, DECODE, *((1.8, 3) if model.shape == SMALL else (1.4, 2.5))) for model in TUNED),
        *_prefill(512, 0.75),
    ],
    "wide": [
        *(Row("decode", model, DECODE, 1.1, None) for model in WIDE),
        *(Row("weights read in decode", model, DECODE, None, 0.85, "copy bandwidth") for model in WIDE),
    ],
    "prefill": _prefill(16, 0.6) + _prefill(64, 0.6) + _prefill(8192, 0.6),
    "depth": _depth(8192) + _depth(32768),
    "batch": _batch(4) + _batch(16) + _batch(32),
    "launch": [
        *(Row("`run` with top-p", model, Case("stream", GENERATED), 0.9, 0.98, "weft's decode") for model in TUNED),
        *_tuned("launch to first token", Case("first_token"), 1, 2),
    ],
    "memory": [
        *_tuned("peak GPU memory", Case("gpu_memory"), 1, 1.25),
        *_tuned("peak private host memory", Case("host_memory"), 1, 1.25),
    ],
    "disabled": [
        *(
            Row("decode without `matrix`", model, replace(DECODE, disable="matrix"), 0.97, 0.97, "weft's decode")
            for model in TUNED
        ),
        *(
            Row("prefill of 512 without `matrix`", model, Case("prefill", 512, disable="matrix"), 20, 35, "TFLOP/s")
            for model in TUNED
            if model.shape == LARGE
        ),
        *_tuned("decode with no feature", replace(DECODE, disable=EVERY_FEATURE), 0.6, 1),
    ],
    "untuned": [Row("decode", model, DECODE, 1.2, None) for model in UNTUNED],
    "families": [
        *(Row("decode", model, DECODE, 1.2, 2) for model in FAMILIES),
        *(Row("prefill of 512", model, Case("prefill", 512), 0.6, 1.5) for model in FAMILIES),
    ],
}
