"""`weft translate` on files as people save them. tests/text/translation_test.cpp has the details of each format."""

import os
import re
import subprocess

import pytest

import weft as package
from support.terminal import Terminal
from support.tiny_translators import POSITIONS, sentences
from support.translations import translate_lines

QUICK = ["--max-tokens", 3]
LINES = ["The value is a name.", "Objects are never destroyed.", "A class defines methods."]


@pytest.fixture
def marian(translator):
    return translator("marian").folder


@pytest.fixture
def translated(weft, marian):
    return [result["text"] for result in translate_lines(weft, marian, LINES, *QUICK)]


def test_layout_survives_however_the_file_was_saved(weft, marian, translated, tmp_path):
    layout = "\n  {}  {}\n\n   \n\t{}\n---"
    text, expected = layout.format(*LINES), layout.format(*translated)
    file = tmp_path / "in.txt"
    for data, result in [
        (text.encode(), expected),
        ((text + "\n").replace("\n", "\r\n").encode("utf-8-sig"), (expected + "\n").replace("\n", "\r\n")),
        (text.encode("utf-16"), expected),
        (b"", ""),
    ]:
        file.write_bytes(data)
        assert weft.call("translate", marian, file, *QUICK).stdout == result


def test_the_format_follows_the_name_or_the_option(weft, marian, translated, tmp_path):
    page = "<p class='a'><b>{}</b> {}</p><script>a < b</script>\n"
    (tmp_path / "page.HTML").write_text(page.format(*LINES))
    assert weft.call("translate", marian, tmp_path / "page.HTML", *QUICK).stdout == page.format(*translated)
    cue = "7\n00:00:01,000 --> 00:00:02,500\n<i>{}</i>\n{}\n\n"
    result = weft.call("translate", marian, "--format", "srt", *QUICK, stdin=cue.format(*LINES))
    assert result.stdout == cue.format(*translated)


def test_output_replaces_its_file_only_on_success(weft, marian, translated, tmp_path):
    file = tmp_path / "letter.txt"
    file.write_bytes(b"The value.\nCaf\xe9 au lait.\n")
    file.chmod(0o600)
    assert "byte 0xE9 at line 2, column 4" in weft.error("translate", marian, file, "-o", file)
    assert file.read_bytes() == b"The value.\nCaf\xe9 au lait.\n"

    file.write_text(LINES[0])
    link = tmp_path / "link.txt"
    link.symlink_to(file)
    assert weft.call("translate", marian, file, "-o", link, *QUICK).stdout == ""
    assert (file.read_text(), file.stat().st_mode & 0o777) == (translated[0], 0o600)
    assert sorted(tmp_path.iterdir()) == [file, link]


def test_a_sentence_past_the_limit_is_split_and_a_cut_translation_is_reported(weft, marian):
    line = re.sub(r"[^a-z ]", "", " ".join(sentences()[:12]).lower())
    results = translate_lines(weft, marian, [line, LINES[0]], *QUICK)
    assert " ".join(result["source"] for result in results).split() == f"{line} {LINES[0]}".split()
    assert all(len(result["source_ids"]) <= POSITIONS for result in results)
    assert len(results) > 4
    assert f'cut at its limit of tokens: "{LINES[0]}"' in weft.call("translate", marian, *QUICK, stdin=LINES[0]).stderr


def test_a_line_is_answered_before_the_input_ends(weft, marian, translated):
    command = weft.command("translate", marian, *QUICK)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=weft.environment
    ) as run:
        for line, expected in zip(LINES, translated, strict=True):
            print(line, file=run.stdin, flush=True)
            assert run.stdout.readline() == expected + "\n"


@pytest.mark.long
def test_long_work_shows_a_bar(weft, marian, tmp_path):
    file = tmp_path / "long.txt"
    file.write_text("\n".join(sentences() * 3000))
    command = weft.command("translate", marian, file, "--json", "--max-tokens", 90, "--beam", 8, "-o", tmp_path / "out")
    with Terminal(command, weft.environment) as terminal:
        terminal.read_until(lambda text: re.search(r"translating \[.*\] +\d+%", text))


def test_the_wrong_kind_of_model_or_file_is_refused(weft, marian, llama, tmp_path):
    assert "cannot translate" in weft.error("translate", llama.gguf, stdin="Hello.")
    assert "file not found" in weft.error("translate", marian, tmp_path / "absent.txt")
    assert "it is a folder" in weft.error("translate", marian, tmp_path)
    assert "encoder and a decoder" in weft.error("perplexity", marian, "-", stdin="Hello.")
    weft.call("translate", marian, "--beam", 17, status=2)


def test_python_translates_a_text_or_a_list(marian, translated):
    model = package.load(marian)
    with pytest.warns(UserWarning, match="cut at"):
        results = model.translate([LINES[0], "", f"{LINES[1]}\n{LINES[2]}"], source="en", target="de", max_tokens=3)
    assert results == [translated[0], "", f"{translated[1]}\n{translated[2]}"]
    with pytest.raises(package.Error, match="its languages are"):
        model.translate("Hello.", target="fr")
    with pytest.warns(UserWarning, match="cut at"):
        assert model.translate(f"<p>{LINES[0]}", format="html", max_tokens=3) == f"<p>{translated[0]}"
    assert model.translate([]) == []


@pytest.mark.long
def test_memory_stays_flat_as_the_file_grows(weft, marian, tmp_path):
    def peak_kilobytes(size):
        text = "\n".join(sentences()) + "\n"
        (tmp_path / "in.txt").write_text(text * (size // len(text)))
        command = weft.command("translate", marian, tmp_path / "in.txt", "--max-tokens", 2, "-o", tmp_path / "out.txt")
        run = subprocess.Popen(command, stderr=subprocess.DEVNULL, env=weft.environment)
        _, status, usage = os.wait4(run.pid, 0)
        run.returncode = status
        assert status == 0
        assert (tmp_path / "out.txt").read_text().count("\n") == (tmp_path / "in.txt").read_text().count("\n")
        return usage.ru_maxrss

    assert peak_kilobytes(10 << 20) < 1.1 * peak_kilobytes(1 << 20)
