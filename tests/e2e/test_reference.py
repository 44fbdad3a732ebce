"""The tiny models and the tolerance are strict enough to show the mistakes that engines make."""

import copy

import pytest
import torch

from support.reference import Reference, Roundings, exact_logits, worst_row_error


def _ignore_rope_scaling(model):
    frequencies = model.model.rotary_emb.inv_freq
    frequencies.copy_(5e5 ** -(torch.arange(len(frequencies)) / len(frequencies)))


def _widen_window(model):
    model.config.sliding_window += 1


def _drop_key_bias(model):
    model.model.layers[1].self_attn.k_proj.bias.zero_()


def _swap_value_heads(model):
    weight = model.model.layers[1].self_attn.v_proj.weight
    weight.copy_(weight.roll(len(weight) // 2, 0))


def _shift_positions(model):
    model.transformer.wpe.weight.copy_(model.transformer.wpe.weight.roll(1, 0))


def _drop_one_input_block(model):
    model.model.layers[1].mlp.down_proj.weight[:, -32:] = 0


@pytest.mark.parametrize(
    ("family", "mistake"),
    [
        ("llama3.1", _ignore_rope_scaling),
        ("llama3.2", _ignore_rope_scaling),
        ("mistral", _widen_window),
        ("qwen2", _drop_key_bias),
        ("llama3.1", _swap_value_heads),
        ("gpt2", _shift_positions),
        ("llama2", _drop_one_input_block),
    ],
)
def test_a_mistake_lies_far_outside_the_tolerance(tiny, family, mistake):
    model, ids = tiny(family).model, tiny(family).ids(70)
    reference = Reference(model, ids)
    broken = copy.deepcopy(model)
    mistake(broken)
    assert worst_row_error(exact_logits(broken, ids), reference.logits) > 5 * reference.row_tolerance


@pytest.mark.parametrize("family", ["llama3.1", "gpt2"])
def test_the_tolerance_follows_the_roundings(tiny, family):
    def relative_tolerance(roundings):
        reference = Reference(tiny(family).model, tiny(family).ids(70), roundings)
        return reference.row_tolerance / reference.logits.std()

    cache_only = relative_tolerance(Roundings(f16_operands=False))
    assert 5e-4 < cache_only < relative_tolerance(Roundings()) < 0.01
    assert 0.01 < relative_tolerance(Roundings(int8_activations=True)) < 0.2
