"""bitsandbytes' checkpoints, and the formats of web-rwkv at load."""

import copy
import shutil

import pytest
import safetensors.torch
import torch
import transformers
from bitsandbytes import functional

from support.four_bit_files import write_four_bit_checkpoint
from support.reference import Reference, Roundings
from support.tiny_models import random_model
from support.web_rwkv_formats import round_trip

long = pytest.mark.long


@pytest.fixture(autouse=True)
def uncompiled():
    """bitsandbytes would spend seconds compiling its kernels for the CPU."""
    with torch.compiler.set_stance("force_eager"):
        yield


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ({"quant_type": "nf4", "compress_statistics": True}, 1),
        ({"quant_type": "fp4", "blocksize": 128, "quant_storage": torch.bfloat16}, 40),
        pytest.param({"quant_type": "nf4"}, 40, marks=long),
        pytest.param({"quant_type": "fp4", "compress_statistics": True}, 1, marks=long),
    ],
)
def test_checkpoint(weft, llama, tmp_path, options, step):
    twin = write_four_bit_checkpoint(llama.model, tmp_path, **options)
    assert options["quant_type"] in weft.json("inspect", tmp_path)["formats"]
    ids = llama.ids(max(step, 12))
    Reference(twin, ids).check(weft.logits(tmp_path, ids, "--step", step))


def test_blocks_that_cross_rows(weft, tmp_path):
    sizes = {"hidden_size": 50, "intermediate_size": 3, "head_dim": 16, "num_attention_heads": 2}
    model = random_model(transformers.LlamaConfig(vocab_size=200, num_hidden_layers=1, **sizes))
    model.model.layers[0].self_attn.v_proj.weight[:3] = 0
    twin = write_four_bit_checkpoint(model, tmp_path, quant_type="nf4")
    Reference(twin, [5, 6, 7]).check(weft.logits(tmp_path, [5, 6, 7]))


@long
def test_checkpoint_that_transformers_wrote(weft, llama, tmp_path):
    settings = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True
    )
    model = transformers.AutoModelForCausalLM.from_pretrained(
        llama.safetensors, quantization_config=settings, dtype=torch.float32, device_map="cpu"
    )
    model.save_pretrained(tmp_path)
    twin = copy.deepcopy(llama.model)
    for name, stored in model.named_parameters():
        if state := getattr(stored, "quant_state", None):
            twin.get_parameter(name).copy_(functional.dequantize_4bit(stored.data, state))
    Reference(twin, llama.ids(40)).check(weft.logits(tmp_path, llama.ids(40)))


def test_bytes_without_their_scales_are_refused(weft, llama, tmp_path):
    shutil.copy(llama.safetensors / "config.json", tmp_path)
    safetensors.torch.save_file({"a.weight": torch.zeros(4, dtype=torch.uint8)}, tmp_path / "model.safetensors")
    assert "a.weight" in weft.error("inspect", tmp_path)


@pytest.mark.parametrize("name", [pytest.param("nf4", marks=long), "sf4", "int8"])
@pytest.mark.parametrize("step", [pytest.param(1, marks=long), 70])
def test_quantize_at_load(weft, llama, name, step):
    twin = copy.deepcopy(llama.model)
    for parameter in twin.parameters():
        if parameter.ndim == 2:
            parameter.copy_(round_trip(name, parameter).reshape(parameter.shape))
    ids = llama.ids(max(step, 12))
    logits = weft.logits(llama.safetensors, ids, "--step", step, "--quantize", name)
    Reference(twin, ids, Roundings.allowed(quantized=name == "int8", rows=step)).check(logits)
