"""`weft.load` in Python."""

import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.reference import Reference, Roundings, check_greedy
from weft import Error, load

GREEDY = {"temperature": 0, "max_tokens": 8}


@pytest.fixture(scope="module")
def model(llama):
    return load(llama.safetensors)


def test_logits_and_greedy_tokens_match_transformers(model, llama):
    ids = llama.ids(4)
    Reference(llama.model, ids, Roundings.allowed(rows=len(ids))).check(model.logits(ids))
    reply = model.generate("Hello", raw=True, **GREEDY)
    assert reply.prompt_ids == model.tokenize("Hello")
    check_greedy(llama.model, reply.prompt_ids, reply.token_ids, Roundings.allowed(rows=len(reply.prompt_ids)))


def test_stream_chat_and_threads_agree(model):
    reply = model.generate("Hello", **GREEDY)
    assert "".join(model.stream("Hello", **GREEDY)) == reply
    with ThreadPoolExecutor(2) as pool:
        chats = [pool.submit(model.chat, [{"role": "user", "content": "Hello"}], **GREEDY) for _ in range(2)]
    assert [chat.result() for chat in chats] == [reply, reply]


def test_a_closed_stream_frees_the_model(model):
    stream = model.stream("Hello", temperature=0)
    next(stream)
    stream.close()
    assert len(model.generate("Hello", **GREEDY).token_ids) == 8


def test_errors(model, tmp_path):
    with pytest.raises(Error, match="absent"):
        load(tmp_path / "absent.gguf")
    with pytest.raises(Error, match="negative"):
        list(model.stream("Hello", max_tokens=-1))
    with pytest.raises(TypeError, match="temprature"):
        model.generate("Hello", temprature=0)


def test_the_example(model, llama, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["generate.py", str(llama.safetensors), "Hello"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/generate.py"))
    assert capsys.readouterr().out == model.generate("Hello", temperature=0, max_tokens=32) + "\n"
