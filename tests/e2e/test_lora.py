"""Adapters change a model as they do in PEFT, whichever kind of file each of the two came from."""

import copy
import json

import peft
import pytest
import torch
from gguf import GGMLQuantizationType as Type

from support import llama_cpp
from support.corpus import english_text
from support.gguf_export import export_gguf_adapter
from support.reference import Reference, Roundings

long = pytest.mark.long
ALPHA = 12


def _adapted(model, targets="all-linear", **settings):
    settings |= {"fan_in_fan_out": model.config.model_type == "gpt2"}
    torch.manual_seed(0)
    config = peft.LoraConfig(r=6, lora_alpha=ALPHA, target_modules=targets, init_lora_weights=False, **settings)
    return peft.get_peft_model(copy.deepcopy(model), config).eval().requires_grad_(False)


def _save(adapted, kind, folder):
    if kind == "peft":
        adapted.save_pretrained(folder / "adapter")
        return folder / "adapter"
    pairs = {
        name: (layer.lora_A["default"].weight.numpy(), layer.lora_B["default"].weight.numpy())
        for name, layer in adapted.base_model.model.named_modules()
        if isinstance(layer, peft.tuners.lora.LoraLayer)
    }
    return export_gguf_adapter(adapted.config, pairs, ALPHA, folder / "adapter.gguf")


@pytest.mark.parametrize(
    ("family", "file", "kind", "step"),
    [
        ("llama3.1", "safetensors", "gguf", 1),
        pytest.param("llama3.1", "safetensors", "peft", 40, marks=long),
        pytest.param("llama3.1", "gguf", "gguf", 40, marks=long),
        pytest.param("phi4-mini", "gguf", "peft", 40, marks=long),
        pytest.param("gemma3", "safetensors", "gguf", 1, marks=long),
        pytest.param("qwen3.5", "gguf", "peft", 40, marks=long),
        pytest.param("qwen3.5", "safetensors", "gguf", 1, marks=long),
        pytest.param("lfm2", "gguf", "peft", 1, marks=long),
        pytest.param("gemma4", "gguf", "peft", 40, marks=long),
        pytest.param("gpt2", "gguf", "peft", 40, marks=long),
    ],
)
def test_logits(weft, tiny, tmp_path, family, file, kind, step):
    model = tiny(family)
    adapted, ids = _adapted(model.model), model.ids(max(step, 12))
    logits = weft.logits(getattr(model, file), ids, "--lora", _save(adapted, kind, tmp_path), "--step", step)
    Reference(adapted, ids).check(logits)


def test_scaled_adapter_on_quantised_weights(weft, llama, tmp_path):
    twin = llama.with_random_blocks([Type.Q4_K], tmp_path / "model.gguf")
    adapted, ids = _adapted(twin, ["q_proj", "k_proj", "down_proj"], use_rslora=True), llama.ids(70)
    logits = weft.logits(tmp_path / "model.gguf", ids, "--lora", _save(adapted, "peft", tmp_path), "--lora-scale", 0.5)
    with peft.helpers.rescale_adapter_scale(adapted, 0.5):
        Reference(adapted, ids, Roundings.allowed(quantized=True, rows=len(ids))).check(logits)


@long
@pytest.mark.llama_cpp
def test_llama_cpp_agrees_on_the_gguf_adapter(weft, llama, tmp_path):
    adapter, text = _save(_adapted(llama.model), "gguf", tmp_path), tmp_path / "text.txt"
    text.write_text(english_text()[:10_000])
    own = weft.json("perplexity", llama.gguf, text, "--context", 256, "--chunks", 2, "--lora", adapter)["perplexity"]
    assert own == pytest.approx(llama_cpp.perplexity(llama.gguf, text, 256, 2, "--lora", adapter), rel=2e-3)


def test_what_cannot_be_applied_is_named(weft, tiny, llama, tmp_path):
    def error(adapter, model=llama):
        return weft.error("run", model.safetensors, "Hi", "--lora", adapter)

    assert "lm_head" in error(_save(_adapted(llama.model, ["q_proj"], modules_to_save=["lm_head"]), "peft", tmp_path))
    adapter = _save(_adapted(llama.model, ["q_proj"]), "peft", tmp_path)
    assert "another model" in error(adapter, tiny("qwen2"))
    assert "not a LoRA adapter" in error(llama.gguf)
    config = adapter / "adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"use_dora": True}))
    assert "use_dora" in error(adapter)
