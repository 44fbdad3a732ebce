"""`weft embed` gives the vectors that sentence-transformers does."""

import json

import gguf
import numpy as np
import pytest
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from support import llama_cpp
from support.command_line import EVERY_SWITCH
from support.corpus import english_text
from support.gguf_encoders import export_encoder
from support.reference import check_embeddings
from support.tiny_embedders import tiny_embedder
from weft import load

long = pytest.mark.long
SHORT_TEXTS = ["The cat sat on the mat.", "", "Naïve CAFÉ, 東京  🙂!", "a"]
# They fill more than one step, and the last is longer than any model takes.
TEXTS = SHORT_TEXTS + [" ".join(english_text().split()[count : 3 * count]) for count in (3, 20, 31, 40, 45, 50, 400)]


def _embed(weft, model, texts):
    result = weft.call("embed", model, stdin="".join(f"{text}\n" for text in texts))
    return np.array([json.loads(line) for line in result.stdout.splitlines()], np.float32), result.stderr


@pytest.mark.parametrize("disable", ["", pytest.param(EVERY_SWITCH, marks=long)])
def test_bert_with_every_pooling(weft, tmp_path, disable):
    model = tiny_embedder(tmp_path, transformers.BertConfig, modules.Pooling.POOLING_MODES)
    weft.disable(disable)
    vectors, notes = _embed(weft, tmp_path / "model", TEXTS)
    check_embeddings(model, TEXTS, vectors)
    assert f"line {len(TEXTS)} was cut to 100 tokens" in notes
    assert "line 1 " not in notes


@long
def test_xlm_roberta_alone_and_in_a_batch(weft, tmp_path):
    model = tiny_embedder(tmp_path, transformers.XLMRobertaConfig, "cls", modules.Normalize())
    check_embeddings(model, TEXTS, _embed(weft, tmp_path / "model", TEXTS)[0])
    check_embeddings(model, TEXTS[5:6], _embed(weft, tmp_path / "model", TEXTS[5:6])[0])


def _as_gguf(model, pooling, folder):
    return export_encoder(
        model[0].auto_model, model.tokenizer, gguf.PoolingType[pooling.upper()], folder / "model.gguf"
    )


@pytest.mark.llama_cpp
@pytest.mark.parametrize(
    ("config_class", "pooling"),
    [(transformers.BertConfig, "cls"), pytest.param(transformers.XLMRobertaConfig, "mean", marks=long)],
)
def test_gguf_that_llama_cpp_reads_alike(weft, tmp_path, config_class, pooling):
    model = tiny_embedder(tmp_path, config_class, pooling, modules.Normalize())
    file = _as_gguf(model, pooling, tmp_path)
    vectors, _ = _embed(weft, file, SHORT_TEXTS)
    check_embeddings(model, SHORT_TEXTS, vectors)
    assert llama_cpp.embedding(file, SHORT_TEXTS[0]) @ vectors[0] > 0.9999
    weft.call("quantize", file, "Q8_0", tmp_path / "small.gguf")
    assert _embed(weft, tmp_path / "small.gguf", SHORT_TEXTS[:1])[0][0] @ vectors[0] > 0.999


def test_from_python(tmp_path):
    expected = tiny_embedder(tmp_path, transformers.BertConfig, "mean")
    model = load(tmp_path / "model")
    with pytest.warns(UserWarning, match=r"\[1\] were cut to 100"):
        check_embeddings(expected, [TEXTS[0], TEXTS[-1]], model.embed([TEXTS[0], TEXTS[-1]]))
    assert model.embed(TEXTS[0]).shape == (96,)
    assert len(model.embed([])) == 0


@long
@pytest.mark.hub
@pytest.mark.real_model
@pytest.mark.parametrize(
    "name",
    ["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/xlm-roberta-base", "FacebookAI/roberta-base"],
)
def test_real_model_as_gguf(weft, tmp_path, name):
    model = SentenceTransformer(name, device="cpu").append(modules.Normalize())
    check_embeddings(model, SHORT_TEXTS, _embed(weft, _as_gguf(model, "mean", tmp_path), SHORT_TEXTS)[0])


def test_what_cannot_be_done_is_named(weft, llama, tmp_path):
    tiny_embedder(tmp_path, transformers.BertConfig, "mean", modules.Dense(96, 8))
    assert "Dense" in weft.error("embed", tmp_path / "model", stdin="a")
    assert "embedding model" in weft.error("run", tmp_path / "encoder", "a")
    assert "language model" in weft.error("embed", llama.gguf, stdin="a")


@pytest.mark.hub
@pytest.mark.real_model
@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", SHORT_TEXTS),
        pytest.param("sentence-transformers/all-MiniLM-L6-v2", TEXTS, marks=long),
        pytest.param("intfloat/e5-small-v2", SHORT_TEXTS, marks=long),
        pytest.param("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", SHORT_TEXTS, marks=long),
        pytest.param("FacebookAI/xlm-roberta-base", SHORT_TEXTS, marks=long),
        pytest.param("FacebookAI/roberta-base", SHORT_TEXTS, marks=long),
        pytest.param("google-bert/bert-base-uncased", SHORT_TEXTS, marks=long),
    ],
)
def test_real_model(weft, name, texts):
    del weft.environment["HF_HUB_OFFLINE"]
    vectors, _ = _embed(weft, name, texts)
    check_embeddings(SentenceTransformer(name, device="cpu"), texts, vectors)
