"""Results stay right without each optional GPU feature, and without all of them."""

import pytest
from gguf import GGMLQuantizationType as Type

from support.command_line import EVERY_SWITCH, SWITCHES
from support.reference import FEW_ROWS, Reference, Roundings, check_greedy
from support.tiny_models import FAMILIES

every_choice = pytest.mark.parametrize("disable", [*SWITCHES, EVERY_SWITCH])


@every_choice
@pytest.mark.parametrize("step", [1, FEW_ROWS + 6, pytest.param(5, marks=pytest.mark.long)])
def test_quantized_logits(weft, llama, tmp_path, disable, step):
    twin = llama.with_random_blocks([Type.Q4_K, Type.Q6_K], tmp_path / "model.gguf")
    ids = llama.ids(max(step, 20))
    weft.disable(disable)
    logits = weft.logits(tmp_path / "model.gguf", ids, "--step", step)
    Reference(twin, ids, Roundings.allowed(disable, quantized=True, rows=step)).check(logits)


@pytest.mark.long
@every_choice
@pytest.mark.parametrize("family", FAMILIES)
def test_long_prompt_logits(weft, tiny, family, disable):
    model = tiny(family)
    ids = model.ids(513)
    weft.disable(disable)
    logits = weft.logits(model.safetensors, ids, "--context", len(ids) + 1)
    Reference(model.model, ids, Roundings.allowed(disable)).check(logits)


@pytest.mark.parametrize("family", ["mistral", "gpt2"])
def test_greedy_tokens_on_baseline_webgpu(weft, tiny, family):
    model = tiny(family)
    weft.disable(EVERY_SWITCH)
    reply = weft.greedy(model.safetensors, "A class definition is an executable statement. " * 6, 20, "--raw")
    check_greedy(model.model, reply["prompt_ids"], reply["token_ids"], Roundings.allowed(EVERY_SWITCH))


@pytest.mark.parametrize("switch", SWITCHES)
def test_a_switch_removes_its_feature(weft, switch):
    weft.disable(switch)
    assert switch not in weft.best_device()["features"]
