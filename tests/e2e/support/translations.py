"""Compares weft's translations with those of transformers in f32."""

import json
from collections import Counter

import torch

# In a log probability. Keys and values are f16, and so are a product's operands on a GPU with matrices.
ROUNDING = 0.005


def translate_lines(weft, folder, lines, *options):
    output = weft.call("translate", folder, "--json", *options, stdin="\n".join(lines)).stdout
    return [json.loads(line) for line in output.splitlines()]


def reference_tokens(model, sources, **settings):
    """For each list of source ids, the tokens between the start token and the stop token."""
    longest = max(map(len, sources))
    ids = torch.tensor([source + [model.config.pad_token_id] * (longest - len(source)) for source in sources])
    mask = torch.arange(longest) < torch.tensor([[len(source)] for source in sources])
    rows = [row[1:] for row in model.generate(input_ids=ids, attention_mask=mask.long(), **settings).tolist()]
    stop = model.config.eos_token_id
    return [row[: row.index(stop)] if stop in row else row for row in rows]


def assert_same_tokens(model, results, beam, **settings):
    """A result may differ only at a near-tie: the reference must give it too once its scores are shaken a little."""
    expected = reference_tokens(model, [result["source_ids"] for result in results], num_beams=beam, **settings)
    different = [(got, tokens) for got, tokens in zip(results, expected, strict=True) if got["token_ids"] != tokens]
    assert len(different) <= 1 + len(results) // 10, different
    torch.manual_seed(0)
    shake = [lambda _, scores: scores + ROUNDING * torch.randn_like(scores)]
    for result, tokens in different:
        shaken = reference_tokens(
            model, [result["source_ids"]] * 32, num_beams=beam, logits_processor=shake, **settings
        )
        assert result["token_ids"] in shaken, (result, tokens)


def chrf(hypotheses, references):
    """The corpus's F-score over character 1- to 6-grams, with recall counting twice, from 0 to 100."""

    def grams(text, n):
        text = "".join(text.split())
        return Counter(text[i : i + n] for i in range(len(text) - n + 1))

    precision = recall = 0
    for n in range(1, 7):
        pairs = [(grams(ours, n), grams(theirs, n)) for ours, theirs in zip(hypotheses, references, strict=True)]
        common = sum((ours & theirs).total() for ours, theirs in pairs)
        precision += common / sum(ours.total() for ours, _ in pairs) / 6
        recall += common / sum(theirs.total() for _, theirs in pairs) / 6
    return 500 * precision * recall / (4 * precision + recall)
