"""Whatever sizes a small file claims, weft needs little memory to run it or to say what is wrong."""

import json
import pickle
import resource
import shutil
import struct
import subprocess
import zipfile

import pytest
import torch

from support.command_line import TIMEOUT_SECONDS
from support.tiny_embedders import tiny_embedder
from support.tiny_models import FAMILIES

long = pytest.mark.long
HUGE = 2**31 - 1


def _refusal(weft, *arguments, stdin="Hi"):
    """The line with which a command fails within 1 GB, or None if it works."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))

    options = {"env": weft.environment, "timeout": TIMEOUT_SECONDS, "preexec_fn": cap, "input": stdin}
    result = subprocess.run(weft.command(*arguments), capture_output=True, text=True, check=False, **options)
    if result.returncode == 0:
        return None
    line = result.stderr.splitlines()[-1]
    assert result.returncode == 1, result.stderr[:999]
    assert not any(word in line for word in ("memory", "std::", "json.exception")), line
    return line


def _gguf(tensors, keys, rest):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys) + rest


def _name(text):
    return struct.pack("<Q", len(text)) + text.encode()


def _safetensors(header):
    return struct.pack("<Q", len(header)) + header


OVERLAPPING = b"".join(_name(f"{i:04}") + struct.pack("<IQIQ", 1, 2**18, 0, 0) for i in range(4000))
HEADERS = {
    "tensors.gguf": (_gguf(2**60, 0, b""), "corrupt"),
    "text.gguf": (_gguf(0, 1, _name("k") + struct.pack("<IQ", 8, 2**40)), "truncated"),
    "list.gguf": (_gguf(0, 1, _name("k") + struct.pack("<IIQ", 9, 8, 2**30)), "corrupt"),
    "nested.gguf": (_gguf(0, 1, _name("k") + struct.pack("<I", 9) + struct.pack("<IQ", 9, 1) * 10**5), "nested"),
    "shape.gguf": (_gguf(1, 0, _name("t") + struct.pack("<I2QIQ", 2, 2**32, 2**32, 0, 0)), "impossible shape"),
    "overlap.gguf": (_gguf(4000, 0, OVERLAPPING + bytes(2**20 + 32)), "overlap"),
    "length.safetensors": (struct.pack("<Q", 2**40) + b"{}", "truncated"),
    "nested.safetensors": (_safetensors(b'{"t":' + b"[" * 10**6), "nested"),
    "shape.safetensors": (
        _safetensors(b'{"t":{"dtype":"F32","shape":[1000000,1000000],"data_offsets":[0,0]}}'),
        "needs",
    ),
}


@pytest.mark.parametrize("name", HEADERS)
def test_header(weft, tmp_path, name):
    content, cause = HEADERS[name]
    (tmp_path / name).write_bytes(content)
    assert cause in _refusal(weft, "run", tmp_path / name)


def test_a_pickle_that_repeats_a_value(weft, tmp_path):
    stored = pickle.MARK + pickle.NONE * 64 + pickle.TUPLE + pickle.BINPUT + b"\0"
    with zipfile.ZipFile(tmp_path / "copies.pth", "w") as archive:
        archive.writestr("a/data.pkl", stored + (pickle.BINGET + b"\0" + pickle.BINPERSID) * 2_000_000)
    assert "instructions" in _refusal(weft, "run", tmp_path / "copies.pth")

    view = torch.zeros(512, 512).T
    torch.save({f"blocks.{i}.att.w": view for i in range(2000)}, tmp_path / "views.pth")
    assert "overlap" in _refusal(weft, "run", tmp_path / "views.pth")

    torch.save({"x" * 10**5: view}, tmp_path / "name.pth")
    assert "a name of 100000 bytes" in _refusal(weft, "run", tmp_path / "name.pth")


def _check_each_size(weft, original, folder, command, *options, more=()):
    shutil.copytree(original, folder)
    config = json.loads((folder / "config.json").read_text())
    sizes = [key for key, value in config.items() if type(value) is int]
    for key in [*sizes, *more]:
        print(key)
        (folder / "config.json").write_text(json.dumps(config | {key: HUGE}))
        _refusal(weft, command, folder, *options)


@pytest.mark.parametrize("family", [pytest.param(name, marks=[] if name == "llama3.1" else long) for name in FAMILIES])
def test_each_size_of_a_language_model(weft, tiny, tmp_path, family):
    arguments = ["run", "--raw", "--max-tokens", 1]
    _check_each_size(weft, tiny(family).safetensors, tmp_path / "model", *arguments, more=["rotary_dim"])


@pytest.mark.parametrize("family", ["marian", *(pytest.param(name, marks=long) for name in ("t5", "bart", "m2m100"))])
def test_each_size_of_a_translation_model(weft, translator, tmp_path, family):
    arguments = ["translate", "--max-tokens", 3, *(["--from", "en", "--to", "de"] if family != "marian" else [])]
    _check_each_size(weft, translator(family).folder, tmp_path / "model", *arguments, more=["n_positions"])


@long
def test_each_size_of_an_embedding_model(weft, tmp_path):
    tiny_embedder(tmp_path)
    _check_each_size(weft, tmp_path / "model", tmp_path / "copy", "embed")


def _doubled(step, start="'ab'"):
    return "{% set n = namespace(x=" + start + ") %}{% for i in range(60) %}{% set n.x = " + step + " %}{% endfor %}"


TEMPLATES = {
    "loop": "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
    "recursion": "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    "text": _doubled("n.x ~ n.x"),
    "replace": _doubled("n.x.replace('a', n.x ~ 'a')"),
    "list": _doubled("[n.x, n.x]") + "{{ n.x }}",
    "tojson": _doubled("[n.x, n.x]") + "{{ n.x | tojson }}",
    "separators": "{{ range(99999) | tojson(separators=[',' * 1000000, ':']) }}",
    "comparison": _doubled("[n.x, n.x]") + "{% set a = n.x %}" + _doubled("[n.x, n.x]") + "{{ a == n.x }}",
    "depth": _doubled("[n.x]").replace("60", "99999") + "{{ raise_exception('done') }}",
    "syntax": "{{ " + "(" * 10**5 + "1" + ")" * 10**5 + " }}",
    "sum": "{{ 1" + " + a" * 10**5 + " }}",
}


SLOW = ["comparison", "sum"]  # Fuel does not end these.


@pytest.mark.parametrize("name", [pytest.param(name, marks=long if name in SLOW else []) for name in TEMPLATES])
def test_a_chat_template_cannot_run_without_end(weft, llama, tmp_path, name):
    shutil.copytree(llama.safetensors, tmp_path / "model")
    (tmp_path / "model/chat_template.jinja").write_text(TEMPLATES[name])
    assert "the chat template failed" in _refusal(weft, "run", tmp_path / "model", "--max-tokens", 1)
