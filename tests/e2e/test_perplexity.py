"""`weft perplexity` measures what llama-perplexity does, and quantised models lose no more in weft."""

import numpy as np
import pytest
import torch

from support import llama_cpp
from support.corpus import english_text
from support.gguf_export import export_gguf
from support.real_models import BASE_MODEL, CHAT_MODEL
from support.reference import exact_logits
from support.tiny_models import FAMILIES


@pytest.fixture
def text_file(tmp_path):
    file = tmp_path / "text.txt"
    file.write_text(english_text()[:30_000])
    return file


def _expected_perplexity(model, tokenizer, text_file, context, chunks):
    """Each chunk starts afresh, with BOS in place of its first token if the model uses one. Its second half counts."""
    ids = tokenizer.encode(text_file.read_text())
    losses = []
    for chunk in np.reshape(ids[: context * chunks], (chunks, context)).tolist():
        if ids[0] == tokenizer.bos_token_id:
            chunk[0] = ids[0]
        scored = torch.from_numpy(exact_logits(model, chunk)[context // 2 : -1])
        losses.append(torch.nn.functional.cross_entropy(scored, torch.tensor(chunk[context // 2 + 1 :])))
    return float(torch.stack(losses).mean().exp())


def _weft_perplexity(weft, model, text_file, context, chunks, *options):
    return weft.json("perplexity", model, text_file, "--context", context, "--chunks", chunks, *options)["perplexity"]


@pytest.mark.parametrize(("family", "cache_bits"), [("llama3.1", 16), ("gpt2", 16), ("llama3.1", 8)])
def test_against_transformers(weft, tiny, text_file, family, cache_bits):
    model = tiny(family)
    expected = _expected_perplexity(model.model, model.tokenizer, text_file, 64, 3)
    got = _weft_perplexity(weft, model.gguf, text_file, 64, 3, "--cache-bits", cache_bits)
    assert got == pytest.approx(expected, rel=2e-3 if cache_bits == 16 else 0.01)


@pytest.mark.real_model
@pytest.mark.long
@pytest.mark.parametrize("source", [CHAT_MODEL, BASE_MODEL])
@pytest.mark.parametrize("step", [0, 1])
def test_an_8_bit_cache_costs_under_one_percent(weft, real, text_file, source, step):
    model = real(source)
    expected = _expected_perplexity(model.model, model.tokenizer, text_file, 256, 2)
    got = _weft_perplexity(weft, model.path, text_file, 256, 2, "--cache-bits", 8, "--step", step)
    assert got == pytest.approx(expected, rel=0.01)


@pytest.mark.llama_cpp
@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "mistral"])
def test_llama_cpp_agrees_on_the_test_files_and_the_formula(tiny, text_file, family):
    """Not Mistral, since llama.cpp ignores its window. It does Phi-3's too, which is longer than a chunk."""
    model = tiny(family)
    expected = _expected_perplexity(model.model, model.tokenizer, text_file, 256, 2)
    assert llama_cpp.perplexity(model.gguf, text_file, 256, 2) == pytest.approx(expected, rel=2e-3)


@pytest.mark.long
@pytest.mark.real_model
@pytest.mark.llama_cpp
@pytest.mark.parametrize("source", [CHAT_MODEL])
@pytest.mark.parametrize("mix", ["Q8_0", "Q4_0", "Q4_K_M"])
def test_quantized_model_within_one_percent_of_llama_cpp(weft, real, text_file, tmp_path, source, mix):
    model = real(source)
    unquantized = export_gguf(model.model, model.tokenizer, "smollm", tmp_path / "f16.gguf")
    file = llama_cpp.quantize(unquantized, tmp_path / "quantized.gguf", mix)
    expected = llama_cpp.perplexity(file, text_file, 512, 4)

    prefilled = _weft_perplexity(weft, file, text_file, 512, 4)
    decoded = _weft_perplexity(weft, file, text_file, 512, 4, "--step", 1)
    assert (prefilled, decoded) == pytest.approx((expected, expected), rel=0.01)
