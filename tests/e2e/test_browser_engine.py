"""The browser's engine, in Node, against the command line: each kind of file, tokenizer and document that it reads in a
way of its own. bindings/web/tests has the tests in Chromium."""

import json
import os
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest
import torch

from support.command_line import TIMEOUT_SECONDS
from support.corpus import english_text
from support.four_bit_files import write_four_bit_checkpoint
from support.tiny_models import FAMILIES
from support.tiny_rwkv import TinyRwkv
from support.tiny_translators import FAMILIES as TRANSLATORS
from support.tiny_translators import LIMIT, sentences

pytestmark = pytest.mark.node
long = pytest.mark.long

PROMPT = "It was a bright,\r\n\ncold day in April"
TEXT = (
    english_text()[:1000] + " It's 1234567 ٣٤ o'CLOCK!\n\n  two  spaces\ttab\r\n naïve e\u0301 ﬁ ½ 東京 ᚠᚢ 🙂</s> \n"
    "\ufeff\x85<|end|>  He's camelCase a/\n/b"
)
DOCUMENTS = {
    "text": "\ufeffDr. Smith came on Jan. 5 to the U.S. Army. He left!\r\n\r\n12\n東京です。 Is it\tall?\n",
    "html": "<!DOCTYPE html><title>A <cat></title><P Class=a translate=NO>Not this.</P >\n<p>The <b>cat</b> &amp; the "
    "dog&nbsp;&#233; <br/> ran < 3.<!-- a > b --></p><script>if (a<b) x('</p>')</script><?pi x?></><i>It ends<a href='",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\n<i>The cat sat</i>\non the mat.\n\n",
}


def in_node(source, *calls, **options):
    command = [Path(os.environ["WEFT_NODE"]) / "bin/node", Path(__file__).with_name("browser_engine.mjs")]
    variables = os.environ | {"LD_LIBRARY_PATH": os.environ["WEFT_VULKAN_LOADER"]}
    request = json.dumps([source, options, calls], default=str)
    result = subprocess.run(
        command, input=request, capture_output=True, text=True, env=variables, timeout=TIMEOUT_SECONDS
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def check_reply(weft, path, *arguments, beside=(), **options):
    expected = weft.greedy(path, PROMPT, 6, *arguments)
    [reply] = in_node([path, *beside], ["generate", PROMPT, {"temperature": 0, "maxTokens": 6}], **options)
    assert "error" not in reply, reply
    assert [reply[key] for key in ("promptIds", "tokenIds", "text")] == [
        expected[key] for key in ("prompt_ids", "token_ids", "text")
    ]


def some_quick(cases, quick):
    return [pytest.param(*case, marks=[] if case in quick else long) for case in cases]


@pytest.mark.parametrize(
    ("family", "file"),
    some_quick(
        [
            (family, file)
            for family in ("llama2", "llama3.1", "qwen2", "gpt2", "phi4-mini", "gemma2", "phi3")
            for file in ("safetensors", "gguf")
        ],
        [("llama3.1", "gguf"), ("phi3", "gguf"), ("llama2", "safetensors")],
    ),
)
def test_tokenizer(weft, tiny, family, file):
    path = getattr(tiny(family), file)
    assert in_node(path, ["tokenize", TEXT]) == [weft.tokenize(path, TEXT)]


@long
@pytest.mark.parametrize("family", FAMILIES)
def test_family(weft, tiny, family):
    check_reply(weft, tiny(family).gguf)


@long
@pytest.mark.parametrize(("version", "file"), [("4", "pth"), ("6", "st"), ("7", "safetensors"), ("7", "gguf")])
def test_rwkv(weft, tmp_path, version, file):
    tiny = TinyRwkv(version, tmp_path, 2)
    path = getattr(tiny, file)
    check_reply(weft, path, beside=[tiny.vocabulary] if file in ("pth", "st") else [])


@long
@pytest.mark.parametrize("zipped", [True, False])
def test_pytorch_file_with_strided_views(weft, tiny, tmp_path, zipped):
    model = tiny("gpt2")
    (model.save(tmp_path / "model") / "model.safetensors").unlink()
    state = {name: x.T.contiguous().T if x.ndim == 2 else x for name, x in model.model.state_dict().items()}
    torch.save(state, tmp_path / "model/pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    check_reply(weft, tmp_path / "model")


@long
def test_zip64(weft, llama, tmp_path, monkeypatch):
    folder = llama.save(tmp_path / "model")
    (folder / "model.safetensors").unlink()
    torch.save(llama.model.state_dict(), tmp_path / "narrow.bin")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    with zipfile.ZipFile(tmp_path / "narrow.bin") as narrow, zipfile.ZipFile(folder / "pytorch_model.bin", "w") as wide:
        for name in narrow.namelist():
            wide.writestr(name, narrow.read(name))
    call = ["generate", PROMPT, {"temperature": 0, "maxTokens": 6}]
    assert in_node(folder, call)[0]["tokenIds"] == weft.greedy(llama.safetensors, PROMPT, 6)["token_ids"]


@long
def test_weights_past_the_address_space(weft, llama, tmp_path):
    gap = 5 << 30
    path = llama.save(tmp_path / "model") / "model.safetensors"
    content = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    header = {name: entry for name, entry in json.loads(content[8:start]).items() if name != "__metadata__"}
    for entry in header.values():
        entry["data_offsets"] = [gap + offset for offset in entry["data_offsets"]]
    text = json.dumps(header | {"unused": {"dtype": "I8", "shape": [gap], "data_offsets": [0, gap]}}).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.seek(gap, os.SEEK_CUR)  # A hole, which takes no disk.
        file.write(content[start:])
    check_reply(weft, path.parent)


@long
def test_four_bit_checkpoint(weft, llama, tmp_path):
    folder = llama.save(tmp_path / "model")
    with torch.compiler.set_stance("force_eager"):
        write_four_bit_checkpoint(llama.model, folder, quant_type="nf4", compress_statistics=True)
    check_reply(weft, folder)


@long
def test_shards_quantised_at_load(weft, llama, tmp_path):
    folder = llama.save(tmp_path / "model", max_shard_size="300KB")
    check_reply(weft, folder, "--quantize", "q8_0", quantize="q8_0")


def check_translations(weft, tiny, documents, beam):
    names = {"--from": "source", "--to": "target"}
    options = {names[flag]: value for flag, value in zip(tiny.options[::2], tiny.options[1::2], strict=True)}
    options |= {"beam": beam, "maxTokens": LIMIT}
    calls = [["translate", text, options | {"format": form}] for form, text in documents.items()]
    arguments = ["translate", tiny.folder, "--beam", beam, "--max-tokens", LIMIT, *tiny.options]
    expected = [weft.call(*arguments, "--format", form, stdin=text).stdout for form, text in documents.items()]
    assert in_node(tiny.folder, *calls) == expected


def test_documents(weft, translator):
    check_translations(weft, translator("marian"), DOCUMENTS, 1)


@long
@pytest.mark.parametrize("family", TRANSLATORS)
def test_translator(weft, translator, family):
    check_translations(weft, translator(family), {"text": "\n".join(sentences()[:3])}, 4)


@pytest.mark.parametrize("kept", [0.001, 0.5, 0.999])
def test_a_truncated_zip_archive_is_named(translator, tmp_path, kept):
    for file in translator("marian").folder.iterdir():
        content = file.read_bytes()
        (tmp_path / file.name).write_bytes(content[: int(kept * len(content))] if file.suffix == ".bin" else content)
    assert "pytorch_model.bin: the zip archive is truncated" in in_node(tmp_path)[0]["error"]
