"""Small tokenizers of each kind, trained on the spot."""

import io
import json

import sentencepiece
import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from support.corpus import english_text

SIZE = 990
UNKNOWN, BEGIN, END = "<unk>", "<s>", "</s>"
CHAT_TEMPLATE = (
    "{% for message in messages %}[{{ message.role }}]\n{{ message.content | trim }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]\n{% endif %}"
)
WORD_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|NUMBER| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
NUMBER_PATTERNS = {"llama-bpe": r"\p{N}{1,3}", "qwen2": r"\p{N}"}


def _training_lines():
    return english_text().splitlines()[:150] + ["In 1234, 12 of 345 had 2024."] * 50


def _byte_level(kind):
    tokenizer = tokenizers.Tokenizer(models.BPE())
    tokenizer.decoder = decoders.ByteLevel()
    steps = [pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=kind == "gpt-2")]
    if kind in NUMBER_PATTERNS:
        pattern = tokenizers.Regex(WORD_PATTERN.replace("NUMBER", NUMBER_PATTERNS[kind]))
        steps.insert(0, pre_tokenizers.Split(pattern, "isolated"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    trainer = trainers.BpeTrainer(
        vocab_size=SIZE,
        special_tokens=[UNKNOWN, BEGIN, END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(_training_lines(), trainer)
    return tokenizer


def _sentencepiece():
    """Llama 2's kind. A piece's score falls as its id rises."""
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_training_lines()),
        model_writer=trained,
        model_type="bpe",
        vocab_size=SIZE,
        byte_fallback=True,
        num_threads=1,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=trained.getvalue())
    ids = {processor.id_to_piece(index): index for index in range(SIZE)}
    cuts = ((piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece)))
    merges = [(left, right) for left, right in cuts if left in ids and right in ids]

    tokenizer = tokenizers.Tokenizer(models.BPE(ids, merges, unk_token=UNKNOWN, byte_fallback=True))
    tokenizer.add_special_tokens([UNKNOWN, BEGIN, END])
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    return tokenizer


def tiny_tokenizer(kind):
    """`kind` is "sentencepiece", or GGUF's name for a byte-level pre-tokenizer."""
    tokenizer = _sentencepiece() if kind == "sentencepiece" else _byte_level(kind)
    adds_begin = kind in ("sentencepiece", "llama-bpe")
    if adds_begin:
        begin = (BEGIN, tokenizer.token_to_id(BEGIN))
        tokenizer.post_processor = processors.TemplateProcessing(single=f"{BEGIN} $A", special_tokens=[begin])
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token=UNKNOWN, bos_token=BEGIN, eos_token=END)
    if kind != "gpt-2":
        wrapped.chat_template = ("{{ bos_token }}" if adds_begin else "") + CHAT_TEMPLATE
    return wrapped


def merges_of(tokenizer):
    return [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
