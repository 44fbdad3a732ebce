"""Each failure ends with one line that names its cause, and exit status 1."""

import dataclasses
import json

import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

from bench.random_gguf import write_zeroed
from bench.shapes import SHAPES


def test_missing_file(weft, tmp_path):
    assert "absent.gguf" in weft.error("run", tmp_path / "absent.gguf", "Hi")


@pytest.mark.parametrize("kept", [20, 5000, -1000])
def test_truncated_gguf(weft, llama, tmp_path, kept):
    file = tmp_path / "cut.gguf"
    file.write_bytes(llama.gguf.read_bytes()[:kept])
    line = weft.error("run", file, "Hi")
    assert "cut.gguf" in line
    assert "truncated" in line


def test_truncated_safetensors(weft, llama, tmp_path):
    file = llama.save(tmp_path / "model") / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-1000])
    line = weft.error("run", file.parent, "Hi")
    assert "model.safetensors" in line
    assert "truncated" in line


def test_missing_shard(weft, llama, tmp_path):
    llama.export(tmp_path / "model.gguf", split_max_tensors=8)
    (tmp_path / "model-00002-of-00003.gguf").unlink()
    assert "model-00002-of-00003.gguf" in weft.error("run", tmp_path / "model-00001-of-00003.gguf", "Hi")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "lfs"),
        (b"<!DOCTYPE html>\n<html><body>Sign in</body></html>", "web page"),
        (bytes(range(256)), "not a gguf"),
    ],
    ids=["pointer", "page", "binary"],
)
def test_wrong_file(weft, tmp_path, content, cause):
    (tmp_path / "model.gguf").write_bytes(content)
    assert cause in weft.error("run", tmp_path / "model.gguf", "Hi").lower()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "warp_drive"}, "warp_drive"),
        ({"rope_parameters": {"rope_type": "spiral", "rope_theta": 1e4}}, "spiral"),
        ({"num_hidden_layers": 3}, "layers.2"),
        ({"intermediate_size": 768}, "mlp"),
    ],
    ids=["architecture", "rope", "missing tensor", "shape"],
)
def test_config_that_cannot_run(weft, llama, tmp_path, change, cause):
    file = llama.save(tmp_path / "model") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    assert cause in weft.error("run", file.parent, "Hi")


def test_a_head_that_is_not_tied_must_be_there(weft, tiny, tmp_path):
    file = tiny("llama3.2").save(tmp_path / "model") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"tie_word_embeddings": False}))
    assert "lacks the tensor lm_head.weight" in weft.error("run", file.parent, "Hi")


def test_unknown_weight_format(weft, llama, tmp_path):
    encoded = {"model.layers.0.mlp.up_proj.weight": (Type.TQ2_0, np.zeros((512, 66), np.uint8))}
    assert "tq2_0" in weft.error("run", llama.export(tmp_path / "model.gguf", encoded), "Hi").lower()


@pytest.mark.parametrize(("family", "options", "context"), [("llama3.1", ["--context", 100], 100), ("gpt2", [], 2048)])
def test_prompt_longer_than_the_context(weft, tiny, family, options, context):
    prompt = "a " * 3000 + "b"
    line = weft.error("run", tiny(family).gguf, prompt, "--raw", *options).replace(",", "")
    assert str(len(tiny(family).tokenizer.encode(prompt))) in line
    assert str(context) in line


def test_model_too_big_for_the_gpu(weft, tmp_path):
    if not weft.best_device()["memory_bytes"]:
        pytest.skip("the driver does not tell its memory, so loading would go on until the host's ran out")
    file = tmp_path / "sparse.gguf"
    write_zeroed(dataclasses.replace(SHAPES["llama-3.1-8b"], layers=2000, vocabulary=1024), "f16", file)
    try:
        assert "memory" in weft.error("run", file, "Hi", "--raw")
    finally:
        file.unlink()


def test_no_adapter(weft, llama, tmp_path):
    weft.environment |= dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(tmp_path / "none.json"))
    weft.environment.pop("VK_ADD_DRIVER_FILES", None)
    assert "adapter" in weft.error("run", llama.gguf, "Hi")


def test_unknown_device(weft, llama):
    assert "abacus" in weft.error("run", llama.gguf, "Hi", "--device", "abacus")


def test_hub_model_that_is_not_cached_while_offline(weft, tmp_path):
    weft.environment["HF_HUB_CACHE"] = str(tmp_path)
    assert "nobody/nothing" in weft.error("run", "nobody/nothing", "Hi")


@pytest.mark.parametrize(
    "arguments", [["frobnicate"], ["run"], ["run", "model.gguf", "--top-p", 2], ["run", "model.gguf", "--colour"]]
)
def test_bad_usage_exits_with_2(weft, arguments):
    result = weft.call(*arguments, status=2)
    assert result.stdout == ""
    assert result.stderr
