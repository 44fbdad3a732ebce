"""The report's ratios and verdicts."""

import pytest

from bench.engine import streamed_rate
from bench.results import Results
from bench.suites import DECODE, WEFT, Case, Model
from bench.table import decode_bytes, markdown_table, prefill_flops, score_rows

MODEL = Model("llama-3.2-1b", "q4_0")


def _results(case, **values):
    return Results("GPU", 5, {(engine, MODEL, case): value for engine, value in values.items()})


def test_the_faster_peer_counts():
    table = markdown_table(score_rows([_results(DECODE, weft=1000, old=400, new=500)]))
    row = "| decode | llama-3.2-1b Q4_0 | 1,000 tokens/s | 500 tokens/s (new) | 2.00x | 1.8x | 3x | floor met |"
    assert table.splitlines()[2:] == [row]


def test_less_time_is_better():
    [score] = score_rows([_results(Case("first_token"), weft=2.0, old=1.0, new=1.5)])
    assert (score.ratio, score.verdict) == (0.5, "below floor")


def test_a_ratio_never_spans_two_runs():
    [score] = score_rows([_results(DECODE, weft=1000, peer=500), _results(DECODE, weft=3000)])
    assert score.ratio == 2


def test_results_survive_their_file(tmp_path):
    results = _results(Case("decode", 32, depth=8192, disable="matrix"), **{WEFT: 123.5})
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == results


def test_work_per_token_of_llama_8b():
    """It has 8.03 billion weights, of which the embedding and the output matrix hold 0.525 each."""
    model = Model("llama-3.1-8b", "f16")
    assert decode_bytes(model) == pytest.approx(2 * 7.505e9, rel=1e-3)
    assert prefill_flops(model) == pytest.approx(2 * 6.98e9, rel=1e-3)


def test_streamed_rate_starts_at_the_first_piece():
    assert streamed_rate([(5.0, b" one"), (5.5, b" two three"), (6.0, b" four")]) == 3
