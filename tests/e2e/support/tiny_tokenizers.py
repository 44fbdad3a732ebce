"""Small tokenizers of each kind, trained on the spot."""

import io
import json

import sentencepiece
import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import BertTokenizer, PreTrainedTokenizerFast, XLMRobertaTokenizer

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
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
CASED_WORDS = [rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}{a}{LOWER}{b}(?i:'s|'t|'re|'ve|'m|'ll|'d)?" for a, b in ("*+", "+*")]
PATTERNS = {
    "llama-bpe": WORD_PATTERN.replace("NUMBER", r"\p{N}{1,3}"),
    "smaug-bpe": WORD_PATTERN.replace("NUMBER", r"\p{N}{1,3}"),
    "qwen2": WORD_PATTERN.replace("NUMBER", r"\p{N}"),
    "qwen35": WORD_PATTERN.replace(r"\p{L}+", r"[\p{L}\p{M}]+")
    .replace(r"\s\p{L}", r"\s\p{L}\p{M}")
    .replace("NUMBER", r"\p{N}"),
    "lfm2": WORD_PATTERN.replace("NUMBER", r"\p{N}{1,3}"),
    "gpt-4o": "|".join([*CASED_WORDS, r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"]),
}
SENTENCEPIECE_KINDS = ("sentencepiece", "gemma", "gemma4", "phi3")


def _training_lines():
    return english_text().splitlines()[:150] + ["In 1234, 12 of 345 had 2024."] * 50


def _byte_level(kind):
    tokenizer = tokenizers.Tokenizer(models.BPE())
    tokenizer.decoder = decoders.ByteLevel()
    steps = [pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=kind == "gpt-2")]
    if kind in PATTERNS:
        steps.insert(0, pre_tokenizers.Split(tokenizers.Regex(PATTERNS[kind]), "isolated"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    trainer = trainers.BpeTrainer(
        vocab_size=SIZE,
        special_tokens=[UNKNOWN, BEGIN, END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(_training_lines(), trainer)
    return tokenizer


def _sentencepiece(kind):
    """Llama 2's kind, Gemma's with no space before a text, or Phi-3's, whose END takes the space after it.

    A piece's score falls as its id rises.
    """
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
    tokenizer.add_special_tokens([UNKNOWN, BEGIN, tokenizers.AddedToken(END, rstrip=kind == "phi3", normalized=False)])
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    if kind.startswith("gemma"):
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
        tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
        tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    return tokenizer


def tiny_tokenizer(kind):
    """`kind` is one of SENTENCEPIECE_KINDS, or GGUF's name for a byte-level pre-tokenizer."""
    tokenizer = _sentencepiece(kind) if kind in SENTENCEPIECE_KINDS else _byte_level(kind)
    adds_begin = kind in (*SENTENCEPIECE_KINDS, "llama-bpe", "lfm2")
    if adds_begin:
        begin = (BEGIN, tokenizer.token_to_id(BEGIN))
        tokenizer.post_processor = processors.TemplateProcessing(single=f"{BEGIN} $A", special_tokens=[begin])
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token=UNKNOWN, bos_token=BEGIN, eos_token=END)
    if kind != "gpt-2":
        wrapped.chat_template = ("{{ bos_token }}" if adds_begin else "") + CHAT_TEMPLATE
    return wrapped


def tiny_encoder_tokenizer(model_type):
    """WordPiece for BERT, and Unigram for XLM-RoBERTa."""
    untrained = BertTokenizer() if model_type == "bert" else XLMRobertaTokenizer()
    return untrained.train_new_from_iterator(_training_lines(), 500, show_progress=False)


def merges_of(tokenizer):
    return [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
