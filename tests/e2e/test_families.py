"""Each model family computes what transformers does, from either kind of file."""

import json

import pytest

from support.reference import Reference, check_greedy
from support.tiny_models import FAMILIES

FILES = ["safetensors", "gguf"]
every_family = pytest.mark.parametrize("family", FAMILIES)


def _prefill_cases():
    """All of them on a GPU. Otherwise each family still meets each kind of file, and two meet the longest prompt."""
    for index, family in enumerate(FAMILIES):
        quick = {(1, FILES[index % 2]), (7, "safetensors"), (513, "gguf")}
        if family in ("llama3.2", "mistral"):
            quick.add((2000, "safetensors"))
        for tokens in (1, 7, 513, 2000):
            for file in FILES:
                yield pytest.param(family, file, tokens, marks=[] if (tokens, file) in quick else pytest.mark.long)


@pytest.mark.parametrize(("family", "file", "tokens"), list(_prefill_cases()))
def test_prefill_logits(weft, tiny, family, file, tokens):
    model = tiny(family)
    ids = model.ids(tokens)
    Reference(model.model, ids).check(weft.logits(getattr(model, file), ids))


@every_family
@pytest.mark.parametrize("tokens", [70, pytest.param(2000, marks=pytest.mark.long)])
def test_decode_logits(weft, tiny, family, tokens):
    model = tiny(family)
    ids = model.ids(tokens)
    Reference(model.model, ids).check(weft.logits(model.safetensors, ids, "--step", 1))


@pytest.mark.parametrize("family", ["mistral", pytest.param("qwen2", marks=pytest.mark.long)])
@pytest.mark.parametrize("step", [3, 37, *(pytest.param(step, marks=pytest.mark.long) for step in (2, 8, 16, 32, 65))])
def test_logits_do_not_depend_on_the_step(weft, tiny, family, step):
    model = tiny(family)
    ids = model.ids(140)
    Reference(model.model, ids).check(weft.logits(model.gguf, ids, "--step", step))


@every_family
@pytest.mark.parametrize("file", ["gguf", pytest.param("safetensors", marks=pytest.mark.long)])
def test_greedy_tokens(weft, tiny, family, file):
    model = tiny(family)
    prompt = "The value of a name is found in the nearest scope."
    reply = weft.greedy(getattr(model, file), prompt, 48, "--raw")
    assert reply["prompt_ids"] == model.tokenizer.encode(prompt)
    assert len(reply["token_ids"]) == 48
    check_greedy(model.model, reply["prompt_ids"], reply["token_ids"])


def test_sharded_safetensors(weft, llama, tmp_path):
    folder = llama.save(tmp_path / "model", max_shard_size="1MB")
    assert len(list(folder.glob("*.safetensors"))) > 2
    Reference(llama.model, llama.ids(7)).check(weft.logits(folder, llama.ids(7)))


def test_split_gguf(weft, llama, tmp_path):
    llama.export(tmp_path / "model.gguf", split_max_tensors=8)
    first = tmp_path / "model-00001-of-00003.gguf"
    Reference(llama.model, llama.ids(7)).check(weft.logits(first, llama.ids(7)))


def test_rope_settings_as_published_before_transformers_5(weft, llama, tmp_path):
    file = llama.save(tmp_path / "model") / "config.json"
    config = json.loads(file.read_text())
    config["rope_scaling"] = config.pop("rope_parameters")
    config["rope_theta"] = config["rope_scaling"].pop("rope_theta")
    file.write_text(json.dumps(config))
    Reference(llama.model, llama.ids(70)).check(weft.logits(file.parent, llama.ids(70)))
