"""What Qwen3 MoE, Qwen3.5, Gemma 4 and LFM2 add to test_families.py: their files as published, and their experts."""

import copy
import json

import gguf
import pytest
import torch
import transformers
from gguf import GGMLQuantizationType as Type
from safetensors.torch import load_file, save_file

from support.command_line import EVERY_SWITCH
from support.gguf_export import is_weight_matrix
from support.reference import Reference, Roundings
from support.routing import with_clear_routes
from support.tiny_models import random_model, randomize

long = pytest.mark.long


def _rewrite_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def _check(weft, model, file, ids, *options):
    ids = with_clear_routes(model, ids)
    Reference(model, ids).check(weft.logits(file, ids, *options))


@pytest.mark.parametrize("step", [pytest.param(1, marks=long), pytest.param(3, marks=long), 40])
def test_experts_of_mixed_formats_on_baseline_webgpu(weft, tiny, tmp_path, step):
    model = tiny("qwen3-moe")
    twin = model.with_random_blocks([Type.Q4_0, Type.IQ4_NL, Type.BF16, Type.MXFP4, Type.Q5_1], tmp_path / "model.gguf")
    ids = with_clear_routes(twin, model.ids(40))
    weft.disable(EVERY_SWITCH)
    logits = weft.logits(tmp_path / "model.gguf", ids, "--step", step)
    Reference(twin, ids, Roundings.allowed(EVERY_SWITCH)).check(logits)


@long
def test_quantising_at_load_takes_experts_and_leaves_routers(weft, tiny):
    model = tiny("qwen3.5-moe")
    twin = copy.deepcopy(model.model)
    for name, parameter in twin.named_parameters():
        if is_weight_matrix(name, parameter):
            parameter.copy_(torch.from_numpy(gguf.dequantize(gguf.quantize(parameter.numpy(), Type.Q8_0), Type.Q8_0)))
    _check(weft, twin, model.safetensors, model.ids(70), "--quantize", "q8_0")


@long
def test_qwen3_moe_with_dense_layers_and_shares_that_are_not_normalised(weft, tiny, tmp_path):
    settings = tiny("qwen3-moe").family.config.to_dict() | {"norm_topk_prob": False, "mlp_only_layers": [0]}
    model = random_model(transformers.Qwen3MoeConfig(**settings))
    model.save_pretrained(tmp_path / "model", save_original_format=False)
    assert "model.layers.1.mlp.experts.gate_up_proj" in load_file(tmp_path / "model/model.safetensors")
    _check(weft, model, tmp_path / "model", tiny("qwen3-moe").ids(40))
    assert "norm_topk_prob" in weft.error("quantize", tmp_path / "model", "Q8_0", tmp_path / "model.gguf")


def test_a_missing_expert_is_an_error(weft, tiny, tmp_path):
    file = tiny("qwen3-moe").save(tmp_path / "model") / "model.safetensors"
    tensors = load_file(file)
    del tensors["model.layers.1.mlp.experts.4.up_proj.weight"]
    save_file(tensors, file)
    assert "layers.1.mlp.experts.up_proj" in weft.error("run", file.parent, "a")


@long
def test_qwen3_5_with_a_vision_tower(weft, tiny, tmp_path):
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 128}
    config = transformers.Qwen3_5Config(text_config=copy.deepcopy(tiny("qwen3.5").family.config), vision_config=vision)
    model = randomize(transformers.Qwen3_5ForConditionalGeneration(config))
    model.save_pretrained(tmp_path / "model")
    _check(weft, model, tmp_path / "model", tiny("qwen3.5").ids(40))


@long
def test_qwen3_5_gguf_with_a_block_that_predicts_further_tokens(weft, tiny, tmp_path, monkeypatch):
    def with_one_more(writer, count):
        writer.add_uint32("qwen35.block_count", count + 1)
        writer.add_nextn_predict_layers(1)

    monkeypatch.setattr(gguf.GGUFWriter, "add_block_count", with_one_more)
    model = tiny("qwen3.5")
    _check(weft, model.model, model.export(tmp_path / "model.gguf"), model.ids(40))


@long
def test_gemma4_as_published(weft, tiny, tmp_path):
    def as_published(config):
        del config["per_layer_config"]
        text = config | {
            "global_head_dim": 64,
            "num_global_key_value_heads": 1,
            "use_bidirectional_attention": "vision",
        }
        config.clear()
        config.update(model_type="gemma4", text_config=text)

    model = tiny("gemma4-moe")
    file = _rewrite_config(model.save(tmp_path / "model"), as_published) / "model.safetensors"
    tensors = {name.replace("model.", "model.language_model.", 1): x for name, x in load_file(file).items()}
    save_file(tensors | {"model.audio_tower.output_proj.weight": torch.ones(4, 4)}, file)
    _check(weft, model.model, file.parent, model.ids(70))
    weft.call("quantize", file.parent, "Q8_0", tmp_path / "model.gguf")


@long
def test_lfm2_as_published_and_with_biases(weft, tiny, tmp_path):
    def as_published(config):
        config["block_ff_dim"] = config.pop("intermediate_size")
        config["rope_theta"] = config.pop("rope_parameters")["rope_theta"]
        del config["layer_types"]

    model = random_model(transformers.Lfm2Config(**tiny("lfm2").family.config.to_dict() | {"conv_bias": True}))
    model.save_pretrained(tmp_path / "model")
    _check(weft, model, _rewrite_config(tmp_path / "model", as_published), tiny("lfm2").ids(40))
