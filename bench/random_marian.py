"""Writes Marian folders with real shapes and random weights, whose translations are about as long as their sources.

A random model never stops, and a limit would tell an engine in advance when each sentence ends. So a few channels are
wired by hand: the decoder compares its position with the source's length, and then ends the sentence itself.
"""

import io
import json
import re
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import sentencepiece
import torch
import transformers

# Width, feed-forward width, encoder layers, decoder layers and vocabulary.
SHAPES = {"base": (512, 2048, 6, 6, 58101), "448": (448, 1792, 8, 2, 24000), "tiny": (64, 128, 1, 1, 4100)}
PIECES = 4000


def sentences() -> list[str]:
    """The prose of Python's language reference."""
    paragraphs = (" ".join(part.split()) for name in sorted(topics) for part in topics[name].split("\n\n"))
    found = (sentence for text in paragraphs for sentence in re.split(r"(?<=[a-z)][.?]) (?=[A-Z])", text))
    return list(dict.fromkeys(s for s in found if re.fullmatch(r"[A-Z][^.?!=|>]{10,400}[.?]", s)))


def write_tokenizer(folder: Path, size: int) -> None:
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences()),
        model_writer=pieces,
        vocab_size=PIECES,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    for name in ("source.spm", "target.spm"):
        (folder / name).write_bytes(pieces.getvalue())
    model = sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue())
    tokens = ["</s>", "<unk>", *map(model.id_to_piece, range(3, len(model)))]
    tokens += [*(f"▁w{i}" for i in range(size - 1 - len(tokens))), "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    settings = {"source_lang": "en", "target_lang": "de", "tokenizer_class": "MarianTokenizer"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def wire_length(weights: dict[str, torch.Tensor], width: int, last_layer: str) -> None:
    # The first is a sine slow enough to count positions. The others are slower still, and so nearly 0.
    position, zero, length, ended = channels = [round(0.262 * width), *range(width // 2 - 3, width // 2)]
    for name, weight in weights.items():
        if name.endswith(("out_proj.weight", "fc2.weight")):
            weight[channels] = 0
    embedding = weights["model.shared.weight"]
    embedding *= 2
    embedding[:, channels] = 0
    embedding[0, ended] = 1.5
    weights["final_logits_bias"][0, 0] = -5

    def connect(read: str, plus: int, minus: int, write: str, channel: int, gain: float) -> None:
        first, second = weights[f"{last_layer}.{read}.weight"], weights[f"{last_layer}.{write}.weight"]
        first[0], second[:, 0] = 0, 0
        first[0, plus], first[0, minus], second[channel, 0] = gain, -gain, 2

    weights[f"{last_layer}.encoder_attn.q_proj.weight"][: width // 8] = 0  # The first head averages the source.
    connect("encoder_attn.v_proj", position, zero, "encoder_attn.out_proj", length, 1)
    connect("fc1", position, length, "fc2", ended, 1000)


def write_model(shape: str, folder: Path) -> None:
    width, hidden, encoder_layers, decoder_layers, size = SHAPES[shape]
    folder.mkdir(parents=True, exist_ok=True)
    write_tokenizer(folder, size)
    special: dict[str, Any] = {"pad_token_id": size - 1, "decoder_start_token_id": size - 1, "eos_token_id": 0}
    settings: dict[str, Any] = {
        f"{side}_{name}": value
        for side, layers in (("encoder", encoder_layers), ("decoder", decoder_layers))
        for name, value in (("layers", layers), ("ffn_dim", hidden), ("attention_heads", 8))
    }
    settings |= {"d_model": width, "vocab_size": size, "max_position_embeddings": 512, "scale_embedding": True}
    torch.manual_seed(0)
    model: Any = transformers.MarianMTModel(
        transformers.MarianConfig(activation_function="swish", **settings, **special)
    )
    wire_length(model.state_dict(), width, f"model.decoder.layers.{decoder_layers - 1}")
    model.generation_config = transformers.GenerationConfig(  # type: ignore[no-untyped-call]
        bad_words_ids=[[size - 1]], forced_eos_token_id=0, max_length=512, **special
    )
    model.half().save_pretrained(folder)
