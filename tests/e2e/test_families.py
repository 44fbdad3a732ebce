"""Each model family computes what transformers does, from either kind of file."""

import copy
import json

import pytest
import transformers

from support import llama_cpp
from support.corpus import english_text
from support.reference import Reference, check_greedy
from support.tiny_models import FAMILIES, random_model, randomize
from weft import load

FILES = ["safetensors", "gguf"]
# These share most of their code with the others, so a software adapter gives each only one run from each kind of file.
VARIANTS = ["qwen3", "smollm3", "phi3", "phi4-mini", "gemma2", "gemma3"]
VARIANTS += ["qwen3-moe", "qwen3.5", "qwen3.5-moe", "lfm2", "gemma4", "gemma4-moe"]


def _families(quick):
    return [pytest.param(name, marks=[] if quick or name not in VARIANTS else pytest.mark.long) for name in FAMILIES]


def _prefill_cases():
    """All of them on a GPU. Otherwise each family still meets each kind of file, and two meet the longest prompt."""
    for index, family in enumerate(FAMILIES):
        quick = {(1, FILES[index % 2]), (7, "safetensors"), (513, "gguf")}
        if family in VARIANTS:
            quick = {(310, "gguf")}
        if family in ("llama3.2", "mistral"):
            quick.add((2000, "safetensors"))
        for tokens in (1, 7, 310 if family in VARIANTS else 513, 2000):
            for file in FILES:
                yield pytest.param(family, file, tokens, marks=[] if (tokens, file) in quick else pytest.mark.long)


@pytest.mark.parametrize(("family", "file", "tokens"), list(_prefill_cases()))
def test_prefill_logits(weft, tiny, family, file, tokens):
    model = tiny(family)
    ids = model.ids(tokens)
    Reference(model.model, ids).check(weft.logits(getattr(model, file), ids, "--context", tokens + 1))


@pytest.mark.parametrize("family", _families(quick=True))
@pytest.mark.parametrize("tokens", [70, pytest.param(2000, marks=pytest.mark.long)])
def test_decode_logits(weft, tiny, family, tokens):
    model = tiny(family)
    ids = model.ids(tokens)
    Reference(model.model, ids).check(weft.logits(model.safetensors, ids, "--step", 1, "--context", tokens + 1))


@pytest.mark.parametrize("family", ["mistral", pytest.param("qwen2", marks=pytest.mark.long)])
@pytest.mark.parametrize("step", [3, 37, *(pytest.param(step, marks=pytest.mark.long) for step in (2, 8, 16, 32, 65))])
def test_logits_do_not_depend_on_the_step(weft, tiny, family, step):
    model = tiny(family)
    ids = model.ids(140)
    Reference(model.model, ids).check(weft.logits(model.gguf, ids, "--step", step))


@pytest.mark.parametrize("family", _families(quick=False))
@pytest.mark.parametrize("file", ["gguf", pytest.param("safetensors", marks=pytest.mark.long)])
def test_greedy_tokens(weft, tiny, family, file):
    model = tiny(family)
    prompt = "The value of a name is found in the nearest scope."
    reply = weft.greedy(getattr(model, file), prompt, 48, "--raw")
    assert reply["prompt_ids"] == model.tokenizer.encode(prompt)
    assert len(reply["token_ids"]) == 48
    check_greedy(model.model, reply["prompt_ids"], reply["token_ids"])


@pytest.mark.parametrize(
    "family", [pytest.param(name, marks=[] if name == "qwen3.5-moe" else pytest.mark.long) for name in FAMILIES]
)
def test_a_batch_gives_each_its_own_reply(tiny, family):
    model, words = tiny(family), english_text().split()
    prompts = [" ".join(words[count : 2 * count]) for count in (2, 9, 30)]
    for reply in load(model.gguf).generate_batch(prompts, raw=True, temperature=0, max_tokens=8):
        check_greedy(model.model, reply.prompt_ids, reply.token_ids)


@pytest.mark.long
@pytest.mark.llama_cpp
@pytest.mark.parametrize("family", FAMILIES)
def test_llama_cpp_reads_the_test_files_as_the_same_model(tiny, tmp_path, family):
    """It rounds more than weft does, but a misplaced tensor or setting errs by a good part of the logits' spread."""
    words = 10 if family == "mistral" else 60  # It ignores Mistral's window.
    model, prompt = tiny(family), " ".join(english_text().split()[:words])
    ids, logits = llama_cpp.last_logits(model.gguf, prompt, tmp_path)
    assert ids == model.tokenizer.encode(prompt)
    expected = Reference(model.model, ids).logits[-1]
    assert (logits - expected).std() < 0.02 * expected.std()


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


def _rewrite_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def test_gemma3_with_a_vision_tower_as_published(weft, tiny, tmp_path):
    """Its config leaves out what is default, and is in the form of transformers 4."""
    text = copy.deepcopy(tiny("gemma3").family.config)
    text.query_pre_attn_scalar = 256
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Gemma3Config(text_config=text, vision_config=vision)
    model = randomize(transformers.Gemma3ForConditionalGeneration(config))
    model.save_pretrained(tmp_path / "model")

    def as_published(config):
        kept = ["hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads"]
        kept += ["head_dim", "sliding_window", "vocab_size", "model_type"]
        config["text_config"] = {key: config["text_config"][key] for key in kept}
        config["text_config"]["rope_scaling"] = {"rope_type": "linear", "factor": 8.0}

    _rewrite_config(tmp_path / "model", as_published)
    ids = tiny("gemma3").ids(70)
    Reference(model, ids).check(weft.logits(tmp_path / "model", ids))


def test_longrope_as_published_keeps_to_the_original_context(weft, tiny, tmp_path):
    def as_published(config):
        rope = config.pop("rope_parameters")
        config["rope_scaling"] = {"type": "su", **{key: rope[key] for key in ("short_factor", "long_factor")}}
        config["partial_rotary_factor"] = rope["partial_rotary_factor"]

    model = tiny("phi4-mini")
    _rewrite_config(model.save(tmp_path / "model"), as_published)
    Reference(model.model, model.ids(70)).check(weft.logits(tmp_path / "model", model.ids(70)))
    assert "256" in weft.error("run", tmp_path / "model", "a " * 300, "--raw")


@pytest.mark.long
def test_gguf_of_gemma_27b_scales_scores_by_the_width(weft, tiny, tmp_path):
    model = copy.copy(tiny("gemma2"))
    settings = {"num_hidden_layers": 46, "layer_types": None, "query_pre_attn_scalar": 32}
    model.model = random_model(transformers.Gemma2Config(**(model.family.config.to_dict() | settings)))
    Reference(model.model, model.ids(40)).check(weft.logits(model.export(tmp_path / "model.gguf"), model.ids(40)))


@pytest.mark.long
def test_gemma3s_residual_stream_may_pass_the_range_of_f16(weft, tiny, tmp_path):
    model = copy.deepcopy(tiny("gemma3").model)
    for layer in model.model.layers:
        layer.post_feedforward_layernorm.weight.mul_(2**19)
    model.save_pretrained(tmp_path)
    ids = tiny("gemma3").ids(12)
    Reference(model, ids).check(weft.logits(tmp_path, ids, "--step", 1, "--context", 71))
