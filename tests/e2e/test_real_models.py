"""Trained models give transformers' prompt ids, logits and greedy tokens."""

import pytest

from support.command_line import EVERY_SWITCH, SWITCHES
from support.corpus import english_text
from support.real_models import BASE_MODEL, CHAT_MODEL, SMOLLM2
from support.reference import Reference, Roundings, check_greedy

pytestmark = pytest.mark.real_model
both_models = pytest.mark.parametrize("source", [CHAT_MODEL, BASE_MODEL])
QUESTION = "What is the capital of France?"


def _check_logits(weft, model, tokens, step, disable=""):
    ids = model.tokenizer.encode(english_text()[:20_000])[: min(tokens, model.model.config.max_position_embeddings)]
    weft.disable(disable)
    roundings = Roundings.allowed(disable, quantized=model.is_gguf, rows=len(ids) % step or step)
    Reference(model.model, ids, roundings).check(weft.logits(model.path, ids, "--step", step))


@both_models
def test_prompt_ids(weft, real, source):
    model, text = real(source), english_text()[:3000] + "\n\nnaïve 東京 🙂"
    assert weft.tokenize(model.path, text) == model.tokenizer.encode(text)


@both_models
@pytest.mark.parametrize("tokens", [7, *(pytest.param(tokens, marks=pytest.mark.long) for tokens in (1, 513, 2000))])
def test_logits(weft, real, source, tokens):
    _check_logits(weft, real(source), tokens, step=512)


@pytest.mark.long
@both_models
@pytest.mark.parametrize("disable", ["", *SWITCHES, EVERY_SWITCH])
@pytest.mark.parametrize(("tokens", "step"), [(16, 1), (96, 96)])
def test_logits_with_features_disabled(weft, real, source, disable, tokens, step):
    _check_logits(weft, real(source), tokens, step, disable)


@pytest.mark.parametrize("source", [CHAT_MODEL])
def test_chat_answer(weft, real, source):
    model = real(source)
    reply = weft.greedy(model.path, QUESTION, 10)
    expected = model.tokenizer.apply_chat_template([{"role": "user", "content": QUESTION}], add_generation_prompt=True)
    assert reply["prompt_ids"] == expected["input_ids"]
    check_greedy(model.model, reply["prompt_ids"], reply["token_ids"], Roundings.allowed(quantized=model.is_gguf))
    assert "Paris" in reply["text"]


@both_models
@pytest.mark.parametrize("tokens", [4, pytest.param(200, marks=pytest.mark.long)])
def test_greedy_continuation(weft, real, source, tokens):
    model = real(source)
    reply = weft.greedy(model.path, "Once upon a time", tokens, "--raw")
    check_greedy(model.model, reply["prompt_ids"], reply["token_ids"], Roundings.allowed(quantized=model.is_gguf))
    assert reply["text"].lstrip() == model.tokenizer.decode(reply["token_ids"], skip_special_tokens=True).lstrip()


@pytest.mark.hub
def test_hub_name_downloads_into_the_standard_cache(weft, tmp_path):
    del weft.environment["HF_HUB_OFFLINE"]
    weft.environment["HF_HUB_CACHE"] = str(tmp_path / "hub")
    assert weft.greedy(SMOLLM2, "The capital of France is", 1, "--raw")["text"] == " Paris"
    assert list(tmp_path.glob(f"hub/models--{SMOLLM2.replace('/', '--')}/snapshots/*/model.safetensors"))
