"""A text gives the same result however it was saved. test_translate_command.py has that for documents."""

import subprocess

import pytest

from support.corpus import english_text
from support.tiny_embedders import tiny_embedder


def _forms(text):
    """As Notepad, PowerShell, and an editor that adds no final newline save it."""
    windows = text.replace("\n", "\r\n")
    return [windows.encode("utf-8-sig"), windows.encode("utf-16"), text.removesuffix("\n").encode()]


def _call(weft, content, *arguments):
    return subprocess.run(
        weft.command(*arguments), input=content, capture_output=True, env=weft.environment, check=False
    )


def _check(weft, text, *arguments, part=lambda output: output):
    expected = part(weft.call(*arguments, stdin=text).stdout.encode())
    for content in _forms(text):
        assert part(_call(weft, content, *arguments).stdout) == expected


def _less_timings(output):
    return output.partition(b'"seed"')[0]


def test_a_prompt(weft, llama):
    _check(weft, "Café\n\n東京\n", "run", llama.gguf, "--max-tokens", 1, "--json", part=_less_timings)


def test_a_corpus(weft, llama):
    _check(weft, "A\nb\n" + english_text()[:300] + "\n", "perplexity", llama.gguf, "-", "--context", 32, "--chunks", 1)


def test_lines_to_embed(weft, tmp_path):
    tiny_embedder(tmp_path)
    _check(weft, "The cat.\n\nA café.\n", "embed", tmp_path / "model")
    assert (
        _call(weft, b"A cat \t\n", "embed", tmp_path / "model").stdout
        == _call(weft, b"A cat", "embed", tmp_path / "model").stdout
    )


@pytest.mark.parametrize(
    ("option", "text"), [("--json-schema", '{\n"const": "é" \n}\n'), ("--grammar", 'start: A \nA: "é"\n')]
)
def test_a_grammar(weft, llama, option, text):
    _check(weft, text, "run", llama.gguf, "Hi", "--raw", "--max-tokens", 8, option, "-")


def test_another_encoding_is_named(weft, llama):
    arguments = ["run", llama.gguf, "--raw", "--max-tokens", 1]
    assert b"stdin is not valid UTF-8 at line 2" in _call(weft, "A\ncafé".encode("latin-1"), *arguments).stderr
    assert "stdin: this is not text, or is UTF-16 with no byte-order mark" in weft.error(*arguments, stdin="H\0i\0")
