"""Encoder-decoder models and their search, token for token against transformers."""

import json

import gguf
import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from support.command_line import EVERY_SWITCH
from support.tiny_translators import FAMILIES, LIMIT, TinyTranslator, sentences
from support.translations import assert_same_tokens, chrf, reference_tokens, translate_lines

SHORT = [sentence for sentence in sentences() if len(sentence) < 90][:4]
QUICK = [("marian", 1), ("marian", 4), ("nllb", 4), ("bart", 4), ("t5", 4)]
EVERYDAY = [
    "The house is wonderful.",
    "Thank you for your letter, which reached me on Monday.",
    "How much does a ticket to Berlin cost?",
    "Dr. Smith opened the window because the room was too warm.",
]


def check(weft, tiny, beam, lines=SHORT):
    results = translate_lines(weft, tiny.folder, lines, "--beam", beam, "--max-tokens", LIMIT, *tiny.options)
    assert [result["source_ids"] for result in results] == list(map(tiny.source_ids, lines))
    assert len({tuple(result["token_ids"]) for result in results}) > 1
    assert_same_tokens(tiny.model, results, beam, **tiny.generation)
    return results


def each_search(family):
    """By default each kind of layer runs with beams, and one of them runs greedily too."""
    return [pytest.param(family, beam, marks=[] if (family, beam) in QUICK else pytest.mark.long) for beam in (1, 4)]


@pytest.mark.parametrize(("family", "beam"), [case for family in FAMILIES for case in each_search(family)])
def test_family_matches_transformers(weft, translator, family, beam):
    tiny = translator(family)
    for result in check(weft, tiny, beam):
        text = tiny.tokenizer.decode(result["token_ids"], skip_special_tokens=True)
        if family not in ("m2m100", "madlad", "marian-multi", "bart"):  # transformers shows their tags or bytes.
            assert result["text"].split() == (text or result["source"]).split()


@pytest.mark.long
def test_baseline_webgpu(weft, translator):
    weft.disable(EVERY_SWITCH)
    check(weft, translator("t5"), 3)


def test_waiting_sentences_join_and_each_translates_as_it_does_alone(weft, translator):
    tiny = translator("marian")
    lines = [sentence for sentence in sentences() if len(sentence) < 110][:24]
    together = check(weft, tiny, 4, lines)
    assert len({len(result["token_ids"]) for result in together}) > 2
    for index in (0, 23):
        assert translate_lines(weft, tiny.folder, [lines[index]], "--beam", 4, "--max-tokens", LIMIT) == [
            together[index]
        ]


@pytest.mark.parametrize(
    "settings",
    [
        {"length_penalty": 0.2, "no_repeat_ngram_size": 1, "early_stopping": True},
        {"length_penalty": 3.0, "early_stopping": "never", "min_new_tokens": 4, "forced_eos_token_id": None},
        {"repetition_penalty": 1.7, "length_penalty": -1.0},
    ],
)
def test_generation_settings_are_followed(weft, tmp_path, settings):
    tiny = TinyTranslator("marian", tmp_path)
    config = tiny.model.generation_config
    usual = reference_tokens(tiny.model, tiny.tokenizer(SHORT).input_ids, num_beams=4)
    first, second, third = sorted(usual, key=len)[-3:]
    config.update(renormalize_logits=False, bad_words_ids=[*config.bad_words_ids, first[1:3]], **settings)
    config.update(suppress_tokens=[second[1]], begin_suppress_tokens=[third[0]], num_beams=4)
    tiny.save()
    check(weft, tiny, 4)


@pytest.mark.long
@pytest.mark.parametrize("beam", [1, 16])
def test_a_shortlist_leaves_room_for_bans(weft, tmp_path, beam):
    tiny = TinyTranslator("marian", tmp_path)
    usual = reference_tokens(tiny.model, tiny.tokenizer(SHORT).input_ids)
    settings = {"begin_suppress_tokens": [tokens[0] for tokens in usual if tokens], "min_new_tokens": 3}
    tiny.model.generation_config.update(renormalize_logits=False, **settings)
    tiny.save()
    check(weft, tiny, beam)


@pytest.mark.long
@pytest.mark.parametrize("stored", ["float16", "bfloat16", "q8_0"])
def test_narrower_weights_give_what_their_values_do(weft, tmp_path, stored):
    tiny = TinyTranslator("mbart", tmp_path)
    if stored == "q8_0":
        weft.disable("dot4")  # It would round the activations too.
        tiny.options += ["--quantize", stored]
        for name, weight in tiny.model.named_parameters():
            if weight.ndim == 2 and "positions" not in name:
                kind = gguf.GGMLQuantizationType.Q8_0
                weight.data = torch.from_numpy(gguf.dequantize(gguf.quantize(weight.data.numpy(), kind), kind))
    else:
        tiny.model.to(getattr(torch, stored)).save_pretrained(tmp_path)
        tiny.model.float()
    check(weft, tiny, 4)


@pytest.mark.long
def test_a_search_crosses_pages_of_the_cache(weft, tmp_path):
    tiny = TinyTranslator("marian", tmp_path)
    tiny.model.generation_config.update(min_length=70, max_length=76, no_repeat_ngram_size=3, renormalize_logits=False)
    tiny.save()
    line = " ".join(sentences()[:9]).lower().replace(".", "")[:190]
    for beam in (1, 5):
        [result] = translate_lines(weft, tmp_path, [line], "--beam", beam, "--max-tokens", 75)
        assert len(result["source_ids"]) > 64
        assert_same_tokens(tiny.model, [result], beam)


@pytest.mark.long
def test_a_large_vocabulary_has_longer_chunks(weft, tmp_path):
    tiny = TinyTranslator("nllb", tmp_path)
    tiny.model.resize_token_embeddings(140_001, mean_resizing=False).weight.data[1000:].normal_(std=0.2)
    tiny.model.generation_config.update(no_repeat_ngram_size=1)
    tiny.save()
    for beam in (1, 4):
        check(weft, tiny, beam)


@pytest.mark.long
def test_t5_activations_may_pass_the_range_of_f16(weft, tmp_path):
    tiny = TinyTranslator("t5", tmp_path)
    for stack in (tiny.model.encoder, tiny.model.decoder):
        stack.block[-1].layer[-1].DenseReluDense.wi.weight.data *= 30_000
    tiny.save()
    check(weft, tiny, 4)


@pytest.mark.parametrize(("beam", "more"), [(1, 4), (4, 6)])
def test_a_step_takes_eight_dispatches_a_layer_and_stores_no_logits(weft, translator, tmp_path, beam, more):
    """The others are the embedding, the head, its shortlist and the search. Beams compute the listed logits again."""
    tiny, trace = translator("marian"), tmp_path / "trace.json"
    weft.call("translate", tiny.folder, "--max-tokens", 1, "--beam", beam, "--profile", trace, stdin="The value.")
    names = [event["name"] for event in json.loads(trace.read_text())["traceEvents"]]
    first_product = next(i for i, name in enumerate(names) if name.startswith("matvec"))
    assert 1 + len(names[first_product:]) == 8 * tiny.model.config.decoder_layers + more, names[first_product:]
    assert "summarize_logits" not in names


def test_marian_takes_its_ids_from_vocab_json(weft, translator):
    tiny = translator("marian")
    [result] = translate_lines(weft, tiny.folder, ["Größe </s> <pad>"], "--max-tokens", 1)
    assert result["source_ids"][:5] == tiny.tokenizer("Größe").input_ids[:5]
    assert result["source_ids"].count(tiny.tokenizer.unk_token_id) > 0
    assert result["source_ids"].index(0) == len(result["source_ids"]) - 1
    assert tiny.tokenizer.pad_token_id not in result["source_ids"]


@pytest.mark.long
def test_a_tag_in_the_text_is_repeated_on_each_sentence(weft, translator):
    tiny = translator("marian-multi")
    results = translate_lines(weft, tiny.folder, [">>spa<< The value. The name."], "--max-tokens", 2)
    expected = tiny.tokenizer([">>spa<< The value.", ">>spa<< The name."]).input_ids
    assert [result["source_ids"] for result in results] == expected
    assert "fra (French), por (Portuguese), spa (Spanish)" in weft.error("translate", tiny.folder, stdin="The value.")


@pytest.mark.long
def test_older_nllb_puts_the_tag_last(weft, tmp_path):
    tiny = TinyTranslator("nllb", tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"legacy_behaviour": true}')
    [result] = translate_lines(weft, tmp_path, ["The value."], "--max-tokens", 2, *tiny.options)
    tag, *rest = tiny.tokenizer("The value.").input_ids
    assert result["source_ids"] == [*rest, tag]


@pytest.mark.long
@pytest.mark.parametrize("family", ["nllb", "t5"])
def test_tokenizer_json_alone_is_enough(weft, tmp_path, family):
    tiny = TinyTranslator(family, tmp_path)
    tiny.tokenizer.save_pretrained(tmp_path)
    for pieces in tmp_path.glob("*.model"):
        pieces.unlink()
    check(weft, tiny, 1)


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("nllb", ["--from", "en", "--to", "klingon"], 'cannot translate into "klingon"; its languages are: ace_Arab'),
        ("m2m100", ["--to", "de"], "say which language to translate from"),
        ("marian", ["--to", "fr"], 'cannot translate into "fr"; its languages are: de (German)'),
        ("marian", ["--from", "Spanish"], 'cannot translate from "Spanish"; its languages are: en (English)'),
    ],
)
def test_a_language_that_the_model_lacks_is_refused(weft, translator, family, options, message):
    assert message in weft.error("translate", translator(family).folder, *options, stdin="Hello.")


@pytest.mark.long
def test_run_answers_with_the_models_own_search(weft, translator):
    tiny = translator("bart")
    prompt = " ".join(SHORT[:2])
    for beam in (1, 4):
        reply = weft.json("run", tiny.folder, prompt, "--beam", beam)
        assert reply["prompt_ids"] == tiny.tokenizer(prompt).input_ids
        assert [reply["token_ids"]] == reference_tokens(tiny.model, [reply["prompt_ids"]], num_beams=beam)
    drawn = [weft.json("run", tiny.folder, prompt, "--temperature", 2, "--seed", seed) for seed in (1, 1, 2)]
    assert drawn[0]["token_ids"] == drawn[1]["token_ids"] != drawn[2]["token_ids"]
    assert "the model takes at most 96" in weft.error("run", tiny.folder, prompt * 9)


def test_damaged_weights_are_reported(weft, tmp_path):
    tiny = TinyTranslator("marian", tmp_path)
    tiny.model.final_logits_bias[0, 300] = torch.nan
    tiny.save()
    assert "not finite" in weft.error("translate", tmp_path, stdin="The value.")


def trained(name):
    folder = snapshot_download(
        name, allow_patterns=["*.json", "*.txt", "*.model", "model.safetensors"], ignore_patterns="*/*"
    )
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    return folder, transformers.AutoTokenizer.from_pretrained(folder), model


@pytest.mark.hub
@pytest.mark.real_model
@pytest.mark.long
@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_trained_t5_matches_transformers(weft, name, beam):
    folder, tokenizer, model = trained(name)
    results = translate_lines(
        weft, folder, EVERYDAY, "--from", "EN", "--to", "german", "--beam", beam, "--max-tokens", 40
    )
    for line, result in zip(EVERYDAY, results, strict=True):
        assert result["source_ids"] == tokenizer(f"translate English to German: {line}").input_ids
        assert result["text"] == tokenizer.decode(result["token_ids"], skip_special_tokens=True)
    assert_same_tokens(model, results, beam, max_new_tokens=40)


@pytest.mark.hub
@pytest.mark.real_model
@pytest.mark.long
def test_trained_bart_summarizes_as_transformers_does(weft):
    folder, tokenizer, model = trained("facebook/bart-large-cnn")
    reply = weft.json("run", folder, " ".join(EVERYDAY), "--max-tokens", 16)
    assert reply["prompt_ids"] == tokenizer(" ".join(EVERYDAY)).input_ids
    assert [reply["token_ids"]] == reference_tokens(model, [reply["prompt_ids"]], max_length=17)


@pytest.mark.hub
@pytest.mark.real_model
@pytest.mark.long
def test_lower_precision_keeps_the_translations(weft):
    folder, tokenizer, model = trained("google-t5/t5-small")
    lines = EVERYDAY + sentences()[:196]
    sources = tokenizer([f"translate English to German: {line}" for line in lines]).input_ids
    expected = tokenizer.batch_decode(reference_tokens(model, sources, max_new_tokens=80), skip_special_tokens=True)
    for options in ([], ["--quantize", "q8_0"]):
        results = translate_lines(weft, folder, lines, "--to", "de", "--max-tokens", 80, *options)
        score = chrf([result["text"] for result in results], expected)
        print(options, score)
        assert score >= 98
