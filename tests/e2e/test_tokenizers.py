"""Prompts become the ids that the model's own tokenizer and chat template give."""

import pytest

from support.corpus import english_text

TEXT = (
    english_text()[:2000] + " It's 1234567 o'CLOCK!\n\n  two  spaces\ttab\r\n naïve 東京 🙂</s> \nHe's camelCase a/\n/b"
)
either_file = pytest.mark.parametrize("file", ["safetensors", "gguf"])


@either_file
@pytest.mark.parametrize("family", ["llama2", "llama3.1", "qwen2", "gpt2", "phi4-mini", "gemma2", "phi3"])
def test_text(weft, tiny, family, file):
    model = tiny(family)
    assert weft.tokenize(getattr(model, file), TEXT) == model.tokenizer.encode(TEXT)


@either_file
@pytest.mark.parametrize("family", ["llama3.1", "qwen2"])
def test_chat_template(weft, tiny, family, file):
    model = tiny(family)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": " Why? "}]
    expected = model.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert weft.greedy(getattr(model, file), " Why? ", 1, "--system", "Be brief.")["prompt_ids"] == expected
