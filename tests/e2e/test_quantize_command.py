"""`weft quantize` writes what llama-quantize would, or nothing."""

import json

import gguf
import numpy as np
import pytest

from support import llama_cpp
from support.corpus import english_text
from support.gguf_export import export_gguf
from support.real_models import CHAT_MODEL
from support.reference import Reference
from support.tiny_models import FAMILIES

long = pytest.mark.long
OTHER_MIXES = ["Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q4_K_S", "Q5_K_S", "Q5_K_M", "Q6_K", "BF16"]


def _tensors(path):
    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


def _contents(path):
    """Experts' gate and up may be one tensor or two."""
    contents = {name: tensor.data for name, tensor in _tensors(path).items()}
    for name in [name for name in contents if "gate_up" in name]:
        halves = np.split(contents.pop(name), 2, 1)
        contents[name.replace("gate_up", "gate")], contents[name.replace("gate_up", "up")] = halves
    return contents


def _loss(tensors, originals):
    errors = (
        gguf.dequantize(tensor.data, tensor.tensor_type) - originals[name].data for name, tensor in tensors.items()
    )
    return np.linalg.norm([np.linalg.norm(error) for error in errors])


@pytest.mark.llama_cpp
@pytest.mark.parametrize(
    ("family", "mix"),
    [
        ("llama3.2", "Q4_K_M"),
        pytest.param("qwen2", "Q4_0", marks=long),
        *(pytest.param("llama3.1", mix, marks=long) for mix in OTHER_MIXES),
        *(
            pytest.param(family, "Q4_K_M", marks=long)
            for family in ("gpt2", "phi4-mini", "gemma3", "qwen3-moe", "lfm2", "gemma4", "qwen3.5", "qwen3.5-moe")
        ),
    ],
)
def test_tensors_are_as_good_as_llama_quantize_makes_them(weft, tiny, tmp_path, family, mix):
    source = tiny(family).gguf
    weft.call("quantize", source, mix, tmp_path / "own.gguf")
    own, original = _tensors(tmp_path / "own.gguf"), _tensors(source)
    peer = _tensors(llama_cpp.quantize(source, tmp_path / "peer.gguf", mix))
    assert {name: own[name].tensor_type for name in own} == {name: peer[name].tensor_type for name in peer}
    assert _loss(own, original) <= 1.01 * _loss(peer, original)


@pytest.mark.llama_cpp
@pytest.mark.parametrize("family", [pytest.param(name, marks=[] if name == "llama3.2" else long) for name in FAMILIES])
def test_folder_becomes_the_same_model_in_both_engines(weft, tiny, tmp_path, family):
    model, file, text = tiny(family), tmp_path / "own.gguf", tmp_path / "text.txt"
    weft.call("quantize", model.safetensors, "F16", file)
    own, expected = _contents(file), _contents(model.gguf)
    assert own.keys() == expected.keys()
    for name, data in own.items():
        np.testing.assert_allclose(data, expected[name], rtol=1e-6)
    text.write_text(english_text()[:10_000])
    assert weft.tokenize(file, text.read_text()) == model.tokenizer.encode(text.read_text())
    Reference(model.model, model.ids(60)).check(weft.logits(file, model.ids(60)))
    assert llama_cpp.perplexity(file, text, 256, 1) == pytest.approx(
        llama_cpp.perplexity(model.gguf, text, 256, 1), rel=1e-4
    )


def test_setting_that_gguf_would_lose_is_refused(weft, tiny, tmp_path):
    file = tiny("gemma2").save(tmp_path / "model") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"query_pre_attn_scalar": 100}))
    assert "query_pre_attn_scalar" in weft.error("quantize", file.parent, "Q8_0", tmp_path / "own.gguf")


@long
@pytest.mark.llama_cpp
def test_both_engines_run_the_result_of_a_split_model(weft, llama, tmp_path):
    llama.export(tmp_path / "model.gguf", split_max_tensors=8)
    file, text = tmp_path / "own.gguf", tmp_path / "text.txt"
    written = weft.json("quantize", tmp_path / "model-00002-of-00003.gguf", "q8_0", file)
    assert written["bytes"] == file.stat().st_size
    text.write_text(english_text()[:10_000])
    own = weft.json("perplexity", file, text, "--context", 256, "--chunks", 1)["perplexity"]
    assert own == pytest.approx(llama_cpp.perplexity(file, text, 256, 1), rel=0.01)


def test_a_failure_leaves_the_target_as_it_was(weft, llama, tmp_path):
    huge = {"model.layers.1.mlp.up_proj.weight": (gguf.GGMLQuantizationType.F32, np.full((512, 256), 1e30, np.float32))}
    source, target = llama.export(tmp_path / "huge.gguf", huge), tmp_path / "out/model.gguf"
    target.parent.mkdir()
    target.write_text("earlier")
    assert "blk.1.ffn_up.weight" in weft.error("quantize", source, "Q4_0", target)
    weft.call("quantize", source, "nf4", target, status=2)
    assert [file.read_text() for file in target.parent.iterdir()] == ["earlier"]


@long
@pytest.mark.real_model
@pytest.mark.llama_cpp
@pytest.mark.parametrize("source", [CHAT_MODEL])
@pytest.mark.parametrize("mix", ["Q4_0", "Q4_K_M"])
def test_perplexity_within_one_percent_of_llama_quantize(weft, real, tmp_path, source, mix):
    unquantized = export_gguf(real(source).model, real(source).tokenizer, "smollm", tmp_path / "f16.gguf")
    text = tmp_path / "text.txt"
    text.write_text(english_text()[:30_000])
    weft.call("quantize", real(source).path, mix, tmp_path / "own.gguf")
    expected = llama_cpp.perplexity(llama_cpp.quantize(unquantized, tmp_path / "peer.gguf", mix), text, 512, 4)
    assert llama_cpp.perplexity(tmp_path / "own.gguf", text, 512, 4) == pytest.approx(expected, rel=0.01)
