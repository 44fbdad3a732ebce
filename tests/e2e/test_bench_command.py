"""`weft bench`, and the costs that it reports without a clock."""

import pytest

from bench.engine import sweeps
from bench.random_gguf import write_random_gguf
from bench.shapes import SHAPES
from bench.suites import Case
from bench.weft_engine import Weft


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    file = tmp_path_factory.mktemp("bench") / "tiny.gguf"
    write_random_gguf(SHAPES["tiny"], "q4_k_m", file)
    return file


def test_dispatches_and_memory(weft, model):
    line = weft.json("bench", model, "--prompt", 0, "--gen", 8, "--runs", 1)
    layers = SHAPES["tiny"].layers
    assert 4 * layers <= line["dispatches_per_token"] <= 7 * layers + 8
    assert line["peak_gpu_bytes"] > model.stat().st_size / 2
    assert line["adapter"] == weft.best_device()["name"]


def test_an_8_bit_cache_saves_memory_and_adds_no_dispatch(weft, model):
    options = ["--prompt", 0, "--gen", 2, "--depth", 200, "--runs", 1]
    wide, narrow = (weft.json("bench", model, *options, "--cache-bits", bits) for bits in (16, 8))
    assert narrow["dispatches_per_token"] == wide["dispatches_per_token"]
    assert narrow["peak_gpu_bytes"] < wide["peak_gpu_bytes"]


def test_the_comparison_gets_each_figure_it_asks_for(weft, model):
    cases = [
        *(Case("prefill", 4), Case("prefill", 16), Case("decode", 4)),
        *(Case("decode", 4, depth=40), Case("decode", 4, batch=3), Case("first_token"), Case("host_memory")),
    ]
    engine = Weft("weft", weft.folder, runs=1)
    assert {case for sweep in sweeps(cases) for case, _ in engine.measure(model, sweep)} == set(cases)
