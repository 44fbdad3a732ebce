"""Writes BERT, RoBERTa or XLM-RoBERTa as llama.cpp's converter does."""

import base64
import json

import gguf
import numpy as np
from gguf import TokenType

from support.gguf_export import write_and_close


def _add_tokenizer(writer, tokenizer, rows):
    definition = json.loads(tokenizer.backend_tokenizer.to_str())
    tokens = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    types = [TokenType.CONTROL if token in tokenizer.all_special_tokens else TokenType.NORMAL for token in tokens]
    padding = range(len(tokens), rows)
    kind = {"WordPiece": "bert", "Unigram": "t5", "BPE": "gpt2"}[definition["model"]["type"]]
    if kind == "bert":
        marked = (token[2:] if token.startswith("##") else f"▁{token}" for token in tokens)
        tokens = [old if old in tokenizer.all_special_tokens else new for old, new in zip(tokens, marked, strict=True)]
    if kind == "t5":
        writer.add_token_scores([score for _, score in definition["model"]["vocab"]] + [-1e4 for _ in padding])
        writer.add_add_space_prefix(True)
        writer.add_add_bos_token(True)
        if character_map := (definition["normalizer"] or {}).get("precompiled_charsmap"):
            writer.add_precompiled_charsmap(base64.b64decode(character_map))
    if kind == "gpt2":
        writer.add_tokenizer_pre("roberta-bpe")
        writer.add_token_merges([" ".join(pair) for pair in definition["model"]["merges"]])
    writer.add_tokenizer_model(kind)
    writer.add_token_list(tokens + [f"[PAD{index}]" for index in padding])
    writer.add_token_types(types + [TokenType.UNUSED for _ in padding])
    writer.add_bos_token_id(tokenizer.cls_token_id)
    writer.add_eos_token_id(tokenizer.sep_token_id)
    writer.add_sep_token_id(tokenizer.sep_token_id)
    writer.add_unk_token_id(tokenizer.unk_token_id)


def export_encoder(model, tokenizer, pooling, path):
    config = model.config
    unused_positions = 0 if config.model_type == "bert" else config.pad_token_id + 1
    writer = gguf.GGUFWriter(path, "bert")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings - unused_positions)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_layer_norm_eps(config.layer_norm_eps)
    writer.add_causal_attention(False)
    writer.add_pooling_type(pooling)
    writer.add_token_type_count(config.type_vocab_size)
    _add_tokenizer(writer, tokenizer, config.vocab_size)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        data = parameter.detach().numpy()[unused_positions if "position_embeddings" in name else 0 :]
        if not name.startswith("pooler."):
            writer.add_tensor(names.get_name(name, (".weight", ".bias")), np.ascontiguousarray(data))
    write_and_close(writer)
    return path
