"""Sets each figure against its baseline and its goals."""

import math
from dataclasses import dataclass

from bench.quantization_mix import tensor_bytes
from bench.results import LESS_IS_BETTER, Results
from bench.shapes import SHAPES, tensors
from bench.suites import DECODE, SUITES, WEFT, Metric, Model, Row


@dataclass(frozen=True)
class Score:
    row: Row
    value: str
    baseline: str
    ratio: float | None  # What the row's goals apply to.

    @property
    def verdict(self) -> str:
        if self.ratio is None:
            return ""
        if self.row.floor and self.ratio < self.row.floor:
            return "below floor"
        if self.row.target and self.ratio >= self.row.target:
            return "target met"
        return "floor met" if self.row.floor else "below target"


def decode_bytes(model: Model) -> int:
    """The weights that one token reads: all but tables that are only looked up."""
    shape = SHAPES[model.shape]
    looked_up = ("position_embd",) if shape.tied else ("position_embd", "token_embd")
    return sum(tensor_bytes(tensor, shape, model.mix) for tensor in tensors(shape) if tensor.role not in looked_up)


def prefill_flops(model: Model) -> int:
    """A token's work in the layers' matrices. Attention and the one row of logits add about 1% at 512 tokens."""
    matrices = (tensor for tensor in tensors(SHAPES[model.shape]) if len(tensor.dimensions) == 2)
    return 2 * sum(math.prod(tensor.dimensions) for tensor in matrices if tensor.layer is not None)


def _quantity(value: float, metric: Metric) -> str:
    if metric == "first_token":
        return f"{value * 1000:,.0f} ms"
    return f"{value / 2**20:,.0f} MiB" if metric.endswith("memory") else f"{value:,.0f} tokens/s"


def _score(row: Row, results: Results, copy_bandwidth: float | None) -> Score | None:
    value = results.figures.get((WEFT, row.model, row.case))
    if value is None:
        return None
    metric = row.case.metric
    shown = _quantity(value, metric)
    if row.against == "TFLOP/s":
        return Score(row, shown, "", value * prefill_flops(row.model) / 1e12)
    if row.against == "copy bandwidth":
        rate = value * decode_bytes(row.model) / 1e9
        if copy_bandwidth:
            return Score(row, f"{rate:,.0f} GB/s", f"{copy_bandwidth:,.0f} GB/s (copy)", rate / copy_bandwidth)
        return Score(row, f"{rate:,.0f} GB/s", "", None)

    if row.against == "peer":
        found = results.best_peer(row.model, row.peer_cases[0])
    else:
        decode = results.figures.get((WEFT, row.model, DECODE))
        found = (decode, "weft bench") if decode else None
    if found is None:
        return Score(row, shown, "", None)
    baseline, source = found
    ratio = baseline / value if metric in LESS_IS_BETTER else value / baseline
    return Score(row, shown, f"{_quantity(baseline, metric)} ({source})", ratio)


def score_rows(runs: list[Results], copy_bandwidth: float | None = None) -> list[Score]:
    """Both sides of a ratio come from one run: the last that has them, or else the last with weft's figure."""
    scores = []
    for row in (row for suite in SUITES.values() for row in suite):
        found = [score for results in reversed(runs) if (score := _score(row, results, copy_bandwidth))]
        if found:
            scores.append(max(found, key=lambda score: score.ratio is not None))
    return scores


def markdown_table(scores: list[Score]) -> str:
    lines = [
        "| case | model | weft | against | result | floor | target | verdict |",
        "| --- | --- | ---: | ---: | ---: | ---: | ---: | --- |",
    ]
    for score in scores:
        row = score.row
        unit = " TFLOP/s" if row.against == "TFLOP/s" else "x"
        ratio = f"{score.ratio:.2f}{unit}" if score.ratio else ""
        goals = (f"{goal:g}{unit}" if goal else "" for goal in (row.floor, row.target))
        cells = [row.label, f"{row.model.shape} {row.model.mix.upper()}", score.value, score.baseline, ratio]
        lines.append(f"| {' | '.join([*cells, *goals, score.verdict])} |")
    return "\n".join(lines)
