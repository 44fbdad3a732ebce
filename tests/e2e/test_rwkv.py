"""RWKV computes what the `rwkv` package, transformers and llama.cpp do, from every kind of file."""

import copy
import functools
import itertools
import random
import shutil

import gguf
import numpy as np
import peft
import pytest
import safetensors.torch
import torch
import transformers
from rwkv.rwkv_tokenizer import TRIE_TOKENIZER

from support import llama_cpp
from support.reference import Reference, Roundings, check_greedy, worst_row_error
from support.tiny_models import randomize
from support.tiny_rwkv import (
    HEADS,
    VERSIONS,
    WIDTH,
    WORLD_VOCABULARY,
    Oracle,
    TinyRwkv,
    converted,
    random_tensor,
    vocabulary_as_json,
)
from support.web_rwkv_formats import round_trip
from weft import Error, load

long = pytest.mark.long
GREEDY = {"temperature": 0, "max_tokens": 6}
# Each has 17 to 32 tokens, as most prompts here do. Steps of one size share their shaders, which are slow to compile.
TEXTS = ["It was a bright, cold day in April", "Call me Ishmael, or else do not.", "All happy families are alike, but"]


@pytest.fixture(scope="module")
def rwkv(tmp_path_factory):
    return functools.cache(lambda version, layers=7: TinyRwkv(version, tmp_path_factory.mktemp("rwkv"), layers))


@pytest.fixture(scope="module")
def small(rwkv):
    return rwkv("7", 2)


@pytest.fixture(scope="module")
def model(small):
    return load(small.st)


def _files():
    quick = {("5.2", "st"), ("6", "gguf"), ("7", "safetensors"), ("7", "gguf")}
    for version in VERSIONS:
        for file in ["pth", "st", "safetensors", "gguf"]:
            if (file != "gguf" or version >= "6") and (version, file) != ("5.0", "st"):
                yield pytest.param(version, file, marks=[] if (version, file) in quick else long)


@pytest.mark.parametrize(("version", "file"), list(_files()))
def test_prefill_logits(rwkv, version, file):
    tiny = rwkv(version)
    ids = tiny.ids(27)
    Reference(tiny.model, ids).check(load(getattr(tiny, file)).logits(ids))


@pytest.mark.parametrize("version", ["4", "5.2", "6", "7"])
@pytest.mark.parametrize(("tokens", "step"), [pytest.param(*case, marks=long) for case in [(40, 1), (40, 3), (600, 0)]])
def test_logits_do_not_depend_on_the_step(weft, rwkv, version, tokens, step):
    tiny = rwkv(version)
    ids = tiny.ids(tokens)
    Reference(tiny.model, ids).check(weft.logits(tiny.pth, ids, "--step", step))


@long
@pytest.mark.parametrize("version", ["4", "6", "7"])
@pytest.mark.parametrize("step", [1, 20])
def test_baseline_webgpu(weft, rwkv, version, step):
    tiny = rwkv(version)
    weft.disable("f16,subgroups,dot4,matrix,immediates,f64,limits")
    Reference(tiny.model, tiny.ids(20)).check(weft.logits(tiny.pth, tiny.ids(20), "--step", step))


def test_version_4_and_its_layers_against_transformers(tmp_path):
    sizes = {"hidden_size": 64, "attention_hidden_size": 96, "intermediate_size": 128, "num_hidden_layers": 7}
    theirs = randomize(transformers.RwkvForCausalLM(transformers.RwkvConfig(vocab_size=200, rescale_every=0, **sizes)))
    theirs.save_pretrained(tmp_path)
    ids, ours = list(range(20, 50)), load(tmp_path)
    Reference(theirs, ids).check(ours.logits(ids))
    expected = []
    for block in theirs.rwkv.blocks:
        block.register_forward_hook(lambda _module, _inputs, output: expected.append(output[0][0].numpy()))
    with torch.no_grad():
        theirs(torch.tensor([ids]), use_cache=False)
    # Matmuls may round their operands to f16.
    np.testing.assert_allclose(ours.layer_outputs(ids), expected, atol=5e-3 * np.std(expected))


@pytest.mark.llama_cpp
@pytest.mark.parametrize("version", ["6", "7"])
def test_llama_cpp_reads_the_gguf_files_alike(weft, rwkv, tmp_path, version):
    tiny, prompt = rwkv(version), "It's a \\ test,\n\n\tof bytes: é世"
    ids, logits = llama_cpp.last_logits(tiny.gguf, prompt, tmp_path)
    assert ids == weft.tokenize(tiny.gguf, prompt) == tiny.tokenizer.encode(prompt)
    reference = Reference(tiny.model, ids)
    assert worst_row_error(logits[None], reference.logits[-1:]) <= reference.row_tolerance


@pytest.mark.llama_cpp
@pytest.mark.parametrize("version", [pytest.param("6", marks=long), "7"])
def test_weft_quantize_writes_what_llama_cpp_reads(weft, rwkv, tmp_path, version):
    tiny, prompt = rwkv(version), "It's a \\ test,\n\n\tof bytes: é世"
    weft.call("quantize", tiny.pth, "F16", tmp_path / "f16.gguf")
    ids, logits = llama_cpp.last_logits(tmp_path / "f16.gguf", prompt, tmp_path)
    assert ids == weft.tokenize(tmp_path / "f16.gguf", prompt) == tiny.tokenizer.encode(prompt)
    reference = Reference(tiny.model, ids)
    assert worst_row_error(logits[None], reference.logits[-1:]) <= reference.row_tolerance

    weft.call("quantize", tmp_path / "f16.gguf", "Q8_0", tmp_path / "ours.gguf")
    llama_cpp.quantize(tmp_path / "f16.gguf", tmp_path / "theirs.gguf", "Q8_0")
    ours, theirs = (gguf.GGUFReader(tmp_path / f"{name}.gguf").tensors for name in ("ours", "theirs"))
    assert {t.name: (t.tensor_type, t.data.tobytes()) for t in ours} == {
        t.name: (t.tensor_type, t.data.tobytes()) for t in theirs
    }
    assert "versions 6 and 7" in weft.error("quantize", rwkv("4").pth, "Q8_0", tmp_path / "old.gguf")


@pytest.mark.parametrize(
    ("name", "layers"), [("nf4", 1), *(pytest.param(name, None, marks=long) for name in ("nf4", "sf4", "int8"))]
)
def test_quantize_at_load(small, tmp_path, name, layers):
    twin = dict(small.tensors)
    for key, tensor in twin.items():
        if key.endswith(".weight") and tensor.ndim == 2 and (layers is None or key.startswith("blocks.0.")):
            twin[key] = round_trip(name, tensor).reshape(tensor.shape)
    ids = small.ids(27)
    logits = load(small.st, name if layers is None else f"{name}:{layers}").logits(ids)
    Reference(Oracle("7", twin, tmp_path), ids, Roundings.allowed(quantized=True, rows=27)).check(logits)


def test_a_token_takes_nine_dispatches_a_layer(weft, small):
    if "limits" not in weft.best_device()["features"]:
        pytest.skip("siblings need more than 8 bindings")
    figures = weft.json("bench", small.st, "--prompt", 0, "--gen", 2, "--runs", 1)
    assert figures["dispatches_per_token"] <= 9 * small.layers + 4


def test_no_state_leaks_between_requests(model, small):
    first = model.generate(TEXTS[0], raw=True, **GREEDY)
    check_greedy(small.model, first.prompt_ids, first.token_ids)
    next(model.stream(TEXTS[1], raw=True, temperature=0, max_tokens=20))
    assert model.generate(TEXTS[0], raw=True, **GREEDY).token_ids == first.token_ids


def test_a_batch_gives_each_its_own_reply(model, small):
    replies = model.generate_batch(TEXTS[:2], states=[None, model.state_after(TEXTS[2])], raw=True, **GREEDY)
    for reply, past in zip(replies, ["", TEXTS[2]], strict=True):
        check_greedy(small.model, small.tokenizer.encode(past) + reply.prompt_ids, reply.token_ids)


def test_a_saved_state_stands_for_its_text(model, small, tmp_path):
    ids = small.ids(70)
    model.state_after(ids[20:50], model.state_after(ids[:20])).save(tmp_path / "state")
    assert [path.name for path in tmp_path.iterdir()] == ["state"]
    state = load(small.pth, "nf4").load_state(tmp_path / "state")  # The same model, from another file.
    reference = Reference(small.model, ids)
    reference.logits = reference.logits[50:]
    for same in (state, copy.deepcopy(state), model.state_from(state.values)):
        reference.check(model.logits(ids[50:], same))


@long
def test_the_command_line_saves_and_loads_a_state(weft, small, tmp_path):
    first = weft.greedy(small.pth, "Once", 4, "--raw", "--save-state", tmp_path / "state")
    second = weft.greedy(small.pth, " more", 4, "--raw", "--state", tmp_path / "state")
    check_greedy(small.model, first["prompt_ids"] + first["token_ids"] + second["prompt_ids"], second["token_ids"])


def test_foreign_and_damaged_states_are_refused(model, small, llama, tmp_path):
    state, path = model.state_after(TEXTS[0]), tmp_path / "state"
    state.save(path)
    torch.save(
        small.tensors | {"blocks.1.ffn.key.weight": 2 * small.tensors["blocks.1.ffn.key.weight"]}, tmp_path / "b.pth"
    )
    other = load(tmp_path / "b.pth")
    with pytest.raises(Error, match="another model"):
        other.load_state(path)
    with pytest.raises(Error, match="another model"):
        other.logits([1], state)
    with pytest.raises(Error, match="no attention"):
        load(llama.safetensors).load_state(path)
    with pytest.raises(Error, match="no time_state"):
        model.load_state(small.pth)
    with pytest.raises(Error, match="not finite"):
        model.state_from(state.values * np.nan)
    saved = path.read_bytes()
    for damaged, cause in [(saved.replace(b'"version":"1"', b'"version":"2"'), "version"), (saved[:-4], "truncated")]:
        path.write_bytes(damaged)
        with pytest.raises(Error, match=cause):
            model.load_state(path)


def test_tuned_states(rwkv, tmp_path):
    tiny, size = rwkv("5.2"), WIDTH // HEADS
    states = {f"blocks.{layer}.att.time_state": random_tensor("", (HEADS, size, size)) for layer in range(tiny.layers)}
    torch.save(states, tmp_path / "state.pth")
    safetensors.torch.save_file(converted(states), tmp_path / "tuned.state")
    torch.save({name: tensor.half() for name, tensor in (tiny.tensors | states).items()}, tmp_path / "merged.pth")
    ids, plain = tiny.ids(27), load(tiny.st)
    reference = Reference(Oracle("5.2", tiny.tensors | states, tmp_path), ids)
    reference.check(load(tmp_path / "merged.pth").logits(ids))
    for name in ("state.pth", "tuned.state"):
        reference.check(plain.logits(ids, plain.load_state(tmp_path / name)))
    with pytest.raises(Error, match="another model"):
        load(rwkv("7", 2).pth).load_state(tmp_path / "state.pth")


@pytest.mark.parametrize(("version", "file"), [("7", "lora.st"), pytest.param("6", "lora.pth", marks=long)])
def test_lora(rwkv, tmp_path, version, file):
    tiny = rwkv(version, 2)
    replaced = ["blocks.1.ln1.weight", "blocks.0.att.time_maa_k" if version == "6" else "blocks.0.att.g1"]
    adapter = {name: random_tensor(name, tiny.tensors[name].shape) for name in replaced}
    merged = tiny.tensors | adapter
    for name in ["blocks.0.att.key", "blocks.1.ffn.value"]:
        rows, columns = merged[name + ".weight"].shape
        down, up = random_tensor(".weight", (4, columns)), 8 * random_tensor(".weight", (rows, 4))
        adapter |= {name + ".lora_A": down, name + ".lora_B": up}
        merged[name + ".weight"] = merged[name + ".weight"] + 0.5 * up @ down
    torch.save(adapter, tmp_path / "lora.pth")
    safetensors.torch.save_file(converted(adapter), tmp_path / "lora.st")
    logits = load(tiny.st, lora=tmp_path / file, lora_scale=0.5).logits(tiny.ids(27))
    Reference(Oracle(version, merged, tmp_path), tiny.ids(27)).check(logits)


@long
def test_a_peft_adapter(tmp_path):
    config = transformers.RwkvConfig(vocab_size=200, hidden_size=64, num_hidden_layers=2, rescale_every=0)
    theirs = randomize(transformers.RwkvForCausalLM(config))
    theirs.save_pretrained(tmp_path / "model")
    torch.manual_seed(0)
    adapted = peft.get_peft_model(theirs, peft.LoraConfig(target_modules=["key", "output"], init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "adapter")
    Reference(adapted, [5, 6, 7]).check(load(tmp_path / "model", lora=tmp_path / "adapter").logits([5, 6, 7]))


def _reciter(small, folder, text):
    """A model that follows each of the text's tokens with the next, whatever came before."""
    tensors = {name: torch.zeros_like(tensor) for name, tensor in small.tensors.items()}
    tensors["blocks.0.ln0.weight"] += 1
    tensors["ln_out.weight"] += 1
    ids = small.tokenizer.encode(text)
    for place, (token, following) in enumerate(itertools.pairwise(ids)):
        tensors["emb.weight"][token, place] = tensors["head.weight"][following, place] = 1
    torch.save({name: tensor.half() for name, tensor in tensors.items()}, folder / "reciter.pth")
    shutil.copy(small.vocabulary, folder)
    return load(folder / "reciter.pth")


def test_a_chat_turn_ends_at_a_blank_line(small, tmp_path):
    reciter = _reciter(small, tmp_path, ": 1+2\n\n3")
    turns = [("system", "Be brief."), ("user", " A\r\n\r\n\nB\n"), ("assistant", "C"), ("user", "D")]
    reply = reciter.chat([{"role": role, "content": content} for role, content in turns], **GREEDY)
    assert (
        reciter.detokenize(reply.prompt_ids)
        == "System: Be brief.\n\nUser: A\nB\n\nAssistant: C\n\nUser: D\n\nAssistant:"
    )
    assert (reply, reply.finish_reason) == ("1+2", "stop")
    assert reciter.generate(":", raw=True, **GREEDY).startswith(" 1+2\n\n3")


def _stub(path, vocabulary):
    """Enough of a model to find its tokenizer."""
    rows = {"emb": vocabulary, "blocks.0.att.key": 4, "blocks.0.ffn.key": 4}
    torch.save({f"{name}.weight": torch.zeros(count, 4) for name, count in rows.items()}, path)
    return path


@pytest.mark.parametrize("form", ["txt", pytest.param("json", marks=long)])
def test_the_world_tokenizer(weft, tmp_path, form):
    content = WORLD_VOCABULARY.read_bytes() if form == "txt" else vocabulary_as_json().encode()
    (tmp_path / WORLD_VOCABULARY.name).with_suffix(f".{form}").write_bytes(content)
    theirs, draw = TRIE_TOKENIZER(WORLD_VOCABULARY), random.Random(0)
    words = [token.decode(errors="ignore") for token in theirs.idx2token.values()]
    text = "".join([*words, *draw.choices(words, k=2000), "世界 こんにちは 🙂👩‍👩‍👧 \x00\r\n", " " * 300])
    assert weft.tokenize(_stub(tmp_path / "world.pth", 65536), text) == theirs.encode(text)


def test_any_text_comes_back(model):
    text = " 世界 🙂\\x00 '\"\n\n"
    assert model.detokenize(model.tokenize(text)) == text


def test_a_missing_or_mismatched_vocabulary_is_named(weft, llama, tmp_path):
    def problem(size):
        return weft.json("inspect", _stub(tmp_path / "model.pth", size))["tokenizer"].get("error")

    weft.environment["HF_HUB_CACHE"] = str(tmp_path / "cache")
    assert f"put {WORLD_VOCABULARY.name} in" in problem(65536)
    assert "20B_tokenizer.json" in problem(50277)
    shutil.copy(WORLD_VOCABULARY, tmp_path)
    assert "another model's" in problem(50277)
    shutil.copy(llama.safetensors / "tokenizer.json", tmp_path / "20B_tokenizer.json")
    assert "another model's" in problem(50277)
    assert problem(len(llama.tokenizer) + 8) is None
    assert problem(65536) is None
