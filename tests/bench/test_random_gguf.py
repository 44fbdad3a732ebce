"""The benchmark's model files are what llama-quantize would write."""

import dataclasses

import gguf
import pytest

from bench.quantization_mix import MIXES
from bench.random_gguf import WEIGHT_DEVIATION, write_random_gguf
from bench.shapes import SHAPES, Experts
from bench.suites import FAMILY_SHAPES
from support import llama_cpp

# Nine layers have outer eighths and every kind of layer between.
SMALL = {"layers": 9, "vocabulary": 300, "context": 64, "feed_forward": 256, "width": 256, "heads": 4}
SMALL_SHAPES = {
    "llama": dataclasses.replace(SHAPES["llama-3.1-8b"], **SMALL, kv_heads=2),
    "qwen2": dataclasses.replace(SHAPES["qwen2.5-0.5b"], **SMALL | {"width": 128}),
    "gpt2": dataclasses.replace(SHAPES["gpt2"], **SMALL, kv_heads=4),
}


def _written(shape, mix, folder):
    write_random_gguf(SMALL_SHAPES[shape], mix, folder / f"{mix}.gguf")
    return folder / f"{mix}.gguf"


def _types(file):
    return {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(file).tensors}


@pytest.mark.parametrize("mix", MIXES)
def test_matrices_are_centred_and_scaled(tmp_path, mix):
    for tensor in gguf.GGUFReader(_written("qwen2", mix, tmp_path)).tensors:
        if len(tensor.shape) == 2:
            weights = gguf.dequantize(tensor.data, tensor.tensor_type)
            assert weights.std() == pytest.approx(WEIGHT_DEVIATION, rel=0.2)
            assert abs(weights.mean()) < WEIGHT_DEVIATION / 10


@pytest.mark.llama_cpp
@pytest.mark.parametrize("shape", SMALL_SHAPES)
@pytest.mark.parametrize("mix", [mix for mix in MIXES if mix != "f16"])
def test_types_match_llama_quantize(tmp_path, shape, mix):
    expected = llama_cpp.quantize(_written(shape, "f16", tmp_path), tmp_path / "expected.gguf", mix)
    assert _types(_written(shape, mix, tmp_path)) == _types(expected)


@pytest.mark.long
@pytest.mark.llama_cpp
@pytest.mark.parametrize("name", FAMILY_SHAPES)
def test_llama_cpp_runs_each_family_and_would_quantise_it_alike(tmp_path, name):
    shape = SHAPES[name]
    changes = SMALL | {"layers": 4, "kv_heads": min(shape.kv_heads, 2), "context": 512}
    changes |= {"full_layers": (1, 3) if shape.shared_layers else (3,), "shared_layers": min(shape.shared_layers, 2)}
    shape = dataclasses.replace(shape, **changes, experts=shape.experts and Experts(16, 2, 256))
    for mix in ("f16", "q4_k_m"):
        write_random_gguf(shape, mix, tmp_path / f"{mix}.gguf")
    _, logits = llama_cpp.last_logits(tmp_path / "q4_k_m.gguf", "a b", tmp_path)
    assert 0 < logits.std() < 100
    expected = llama_cpp.quantize(tmp_path / "f16.gguf", tmp_path / "expected.gguf", "q4_k_m")
    assert _types(tmp_path / "q4_k_m.gguf") == _types(expected)
