"""Every weight format means what the gguf package says, in the gather, prefill and decode kernels."""

import copy

import gguf
import pytest
import torch
from gguf import GGMLQuantizationType as Type

from support.command_line import EVERY_SWITCH
from support.reference import FEW_ROWS, Reference, Roundings, exact_logits, worst_row_error

SMALL_BLOCKS = [Type.Q4_0, Type.Q4_1, Type.Q5_0, Type.Q5_1, Type.Q8_0]
FORMATS = [Type.F32, Type.F16, Type.BF16, *SMALL_BLOCKS, Type.Q4_K, Type.Q5_K, Type.Q6_K]
# Those that weft reads but does not write.
READ_ONLY = [Type.Q2_K, Type.Q3_K, Type.IQ4_NL, Type.IQ4_XS, Type.MXFP4, Type.IQ1_S, Type.IQ1_M]
READ_ONLY += [Type.IQ2_XXS, Type.IQ2_XS, Type.IQ2_S, Type.IQ3_XXS, Type.IQ3_S]
PREFILL = FEW_ROWS + 6
long = pytest.mark.long


def _check(weft, model, kinds, step, disable, folder):
    twin = model.with_random_blocks(kinds, folder / "model.gguf")
    ids = model.ids(max(step, 12))
    quantized = any(gguf.GGML_QUANT_SIZES[kind][0] > 1 for kind in kinds)
    weft.disable(disable)
    logits = weft.logits(folder / "model.gguf", ids, "--step", step)
    Reference(twin, ids, Roundings.allowed(disable, quantized, step)).check(logits)


@pytest.mark.parametrize(
    "kind", FORMATS + [pytest.param(kind, marks=long) for kind in READ_ONLY], ids=lambda kind: kind.name
)
@pytest.mark.parametrize(
    ("step", "disable"),
    [
        (1, ""),
        (PREFILL, ""),
        pytest.param(4, "", marks=long),
        pytest.param(1, "dot4", marks=long),
        pytest.param(1, EVERY_SWITCH, marks=long),
        pytest.param(PREFILL, EVERY_SWITCH, marks=long),
    ],
)
def test_format(weft, llama, tmp_path, kind, step, disable):
    _check(weft, llama, [kind], step, disable, tmp_path)


@pytest.mark.parametrize("step", [1, pytest.param(PREFILL, marks=long)])
def test_neighbouring_matrices_differ_in_format(weft, llama, tmp_path, step):
    _check(weft, llama, FORMATS, step, "dot4", tmp_path)


@pytest.mark.parametrize("step", [1, PREFILL])
def test_read_only_formats_in_one_model(weft, llama, tmp_path, step):
    _check(weft, llama, READ_ONLY, step, "", tmp_path)


@pytest.mark.parametrize("kinds", [READ_ONLY, pytest.param(FORMATS, marks=long)], ids=["read-only", "others"])
def test_a_long_step_in_bytes(weft, llama, tmp_path, kinds):
    weft.environment["WEFT_SOFTWARE_MATRICES"] = "1"
    _check(weft, llama, kinds, PREFILL, "matrix", tmp_path)


@pytest.mark.parametrize("step", [1, PREFILL])
def test_rows_of_an_odd_number_of_blocks(weft, tiny, tmp_path, step):
    _check(weft, tiny("qwen2"), [*SMALL_BLOCKS, Type.MXFP4, Type.IQ4_NL], step, "", tmp_path)


def _quantized_twin(model, kind):
    twin = copy.deepcopy(model)
    for parameter in twin.parameters():
        if parameter.ndim == 2:
            parameter.copy_(torch.from_numpy(gguf.dequantize(gguf.quantize(parameter.numpy(), kind), kind)))
    return twin


@pytest.mark.parametrize(
    ("name", "yardstick"),
    [
        ("q8_0", Type.Q8_0),
        ("q4_0", Type.Q4_0),
        ("q4_k", Type.Q4_1),
        pytest.param("q4_1", Type.Q4_1, marks=long),
        pytest.param("q5_0", Type.Q5_0, marks=long),
        pytest.param("q5_1", Type.Q5_1, marks=long),
        pytest.param("q5_k", Type.Q5_1, marks=long),
        pytest.param("q6_k", Type.Q5_1, marks=long),
    ],
)
def test_quantize_at_load_loses_what_the_format_must(weft, llama, name, yardstick):
    """The gguf package cannot write K formats, so these are held to their nearest plain one."""
    ids = llama.ids(PREFILL)
    exact = exact_logits(llama.model, ids)
    expected_loss = worst_row_error(exact_logits(_quantized_twin(llama.model, yardstick), ids), exact)
    loss = worst_row_error(weft.logits(llama.safetensors, ids, "--step", PREFILL, "--quantize", name), exact)
    assert 0.25 * expected_loss < loss < 1.5 * expected_loss
