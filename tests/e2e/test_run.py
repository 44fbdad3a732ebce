"""`weft run`: sampling, stopping, input and output."""

import itertools
import json

import numpy as np
import pytest

from support.reference import Reference

PROMPT = "The value of a name"
BROKEN_CHARACTER = "\N{REPLACEMENT CHARACTER}"


@pytest.fixture
def sample(weft, llama):
    def run(*options, tokens=24):
        return weft.json("run", llama.gguf, PROMPT, "--raw", "--max-tokens", tokens, *options)

    return run


def _next_token_logits(llama, reply):
    """The reference's row for each generated token, and how far a logit may be from it."""
    reference = Reference(llama.model, reply["prompt_ids"] + reply["token_ids"][:-1])
    return reference.logits[len(reply["prompt_ids"]) - 1 :], reference.logit_tolerance


def test_json_reply(sample, llama):
    reply = sample("--temperature", 0)
    assert reply["prompt_ids"] == llama.tokenizer.encode(PROMPT)
    assert (len(reply["token_ids"]), reply["finish_reason"]) == (24, "length")
    expected = llama.tokenizer.decode(reply["token_ids"], skip_special_tokens=True)
    assert reply["text"].rstrip(BROKEN_CHARACTER) == expected.rstrip(BROKEN_CHARACTER)
    assert reply["timings"]


def test_stdout_holds_only_the_text(weft, llama, sample):
    streamed = weft.call("run", llama.gguf, PROMPT, "--raw", "--max-tokens", 24, "--temperature", 0).stdout
    assert streamed.rstrip("\n") == sample("--temperature", 0)["text"].rstrip("\n")


def test_prompt_from_stdin(weft, llama):
    reply = weft.json("run", llama.gguf, "--raw", "--max-tokens", 1, stdin=PROMPT)
    assert reply["prompt_ids"] == llama.tokenizer.encode(PROMPT)


def test_a_seed_fixes_the_reply(sample):
    first, again, other = (sample("--temperature", 1, "--seed", seed)["token_ids"] for seed in (7, 7, 8))
    assert first == again != other


@pytest.mark.parametrize(
    ("option", "value", "kept"),
    [
        ("--top-k", 3, lambda _: 3),
        ("--top-p", 0.3, lambda probabilities: 1 + np.searchsorted(probabilities.cumsum(), 0.3)),
        ("--min-p", 0.3, lambda probabilities: (probabilities >= 0.3 * probabilities[0]).sum()),
    ],
)
def test_a_filter_keeps_only_its_tokens(sample, llama, option, value, kept):
    filters = {"--top-k": 0, "--top-p": 1, "--min-p": 0, option: value}
    reply = sample("--temperature", 1, "--seed", 1, *(word for pair in filters.items() for word in pair))
    rows, tolerance = _next_token_logits(llama, reply)
    for row, token in zip(rows, reply["token_ids"], strict=True):
        ranked = np.sort(row)[::-1]
        assert row[token] >= ranked[kept(np.exp(ranked) / np.exp(ranked).sum()) - 1] - 2 * tolerance
    assert reply["token_ids"] != rows.argmax(1).tolist()


def test_repeat_penalty(sample, llama):
    reply = sample("--temperature", 0, "--repeat-penalty", 1.5, tokens=100)
    rows, tolerance = _next_token_logits(llama, reply)
    unpenalised = rows.argmax(1).tolist()
    seen = list(reply["prompt_ids"])
    for row, token in zip(rows, reply["token_ids"], strict=True):
        row[seen] = np.where(row[seen] > 0, row[seen] / 1.5, row[seen] * 1.5)
        assert row[token] >= row.max() - 2 * tolerance
        seen.append(token)
    assert reply["token_ids"] != unpenalised


def test_stop_string_across_tokens(sample, llama):
    whole = sample("--temperature", 0)
    pieces = [llama.tokenizer.decode([token]) for token in whole["token_ids"]]
    pairs = itertools.pairwise(pieces[4:])
    stop = next(left[1:] + right[:-1] for left, right in pairs if min(len(left), len(right)) > 1)
    stopped = sample("--temperature", 0, f"--stop={stop}")
    assert (stopped["text"], stopped["finish_reason"]) == (whole["text"].split(stop)[0], "stop")


def test_an_unfinished_stop_string_is_printed(sample):
    whole = sample("--temperature", 0)["text"]
    assert sample("--temperature", 0, f"--stop={whole[-3:]} and more")["text"] == whole


def test_every_stop_token_of_the_generation_config_counts(weft, llama, tmp_path):
    tokens = weft.greedy(llama.safetensors, PROMPT, 6, "--raw")["token_ids"]
    folder = llama.save(tmp_path / "model")
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [2, tokens[-1]]}))
    reply = weft.greedy(folder, PROMPT, 24, "--raw")
    assert (reply["text"], reply["finish_reason"]) == (
        llama.tokenizer.decode(tokens[: tokens.index(tokens[-1])]),
        "stop",
    )


def test_a_full_context_ends_the_reply(sample):
    reply = sample("--temperature", 0, "--context", 16)
    assert reply["finish_reason"] == "length"
    assert len(reply["prompt_ids"]) + len(reply["token_ids"]) in (16, 17)  # The last token needs no place.


def test_profile_is_a_chrome_trace(sample, llama, tmp_path):
    sample("--temperature", 0, "--profile", tmp_path / "trace.json")
    kernels = [
        event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"
    ]
    assert len(kernels) >= 24 * 4 * llama.model.config.num_hidden_layers
    assert all(event["name"] and event["ts"] >= 0 and event["dur"] >= 0 for event in kernels)
    assert sum(event["dur"] for event in kernels) > 0
