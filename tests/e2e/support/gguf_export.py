"""Writes a transformers model as a GGUF file that llama.cpp also loads."""

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from gguf import TokenType

from support import gguf_layouts
from support.tiny_tokenizers import SENTENCEPIECE_KINDS, merges_of

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "qwen3_moe": gguf.MODEL_ARCH.QWEN3MOE,
    "qwen3_5_text": gguf.MODEL_ARCH.QWEN35,
    "qwen3_5_moe_text": gguf.MODEL_ARCH.QWEN35MOE,
    "lfm2": gguf.MODEL_ARCH.LFM2,
    "gemma4_text": gguf.MODEL_ARCH.GEMMA4,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
    "phi3": gguf.MODEL_ARCH.PHI3,
    "gemma2": gguf.MODEL_ARCH.GEMMA2,
    "gemma3_text": gguf.MODEL_ARCH.GEMMA3,
    "gpt2": gguf.MODEL_ARCH.GPT2,
}
INTERLEAVED = (gguf.MODEL_ARCH.LLAMA, gguf.MODEL_ARCH.SMOLLM3)


def _add_settings(writer, config):
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    if getattr(config, "num_experts", None):
        gguf_layouts.add_experts(writer, config)
    if add_others := gguf_layouts.SETTINGS.get(config.model_type):
        add_others(writer, config)
        return
    if config.model_type == "gpt2":
        writer.add_feed_forward_length(config.n_inner or 4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if head_size := getattr(config, "head_dim", None):
        writer.add_key_length(head_size)
        writer.add_value_length(head_size)
        writer.add_rope_dimension_count(head_size)
    if window := getattr(config, "sliding_window", None):
        writer.add_sliding_window(window)
    if cap := getattr(config, "attn_logit_softcapping", None):
        writer.add_attn_logit_softcapping(cap)
    if cap := getattr(config, "final_logit_softcapping", None):
        writer.add_final_logit_softcapping(cap)


def _add_rope(writer, model):
    rope = model.config.rope_parameters.get("full_attention", model.config.rope_parameters)
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] == "llama3":
        writer.add_tensor("rope_freqs.weight", _rope_divisors(model))
    if rope["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])
    if rope["rope_type"] == "longrope":
        writer.add_rope_dimension_count(2 * len(rope["long_factor"]))
        writer.add_rope_scaling_orig_ctx_len(rope["original_max_position_embeddings"])
        writer.add_rope_scaling_attn_factors(model.model.rotary_emb.attention_scaling)
        for length in ("long", "short"):
            writer.add_tensor(f"rope_factors_{length}.weight", np.array(rope[f"{length}_factor"], np.float32))


def _add_tokenizer(writer, tokenizer, kind, rows):
    tokens = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    types = [TokenType.NORMAL] * len(tokens) + [TokenType.UNUSED] * (rows - len(tokens))
    tokens += [f"[PAD{index}]" for index in range(len(tokens), rows)]
    for index, token in tokenizer.added_tokens_decoder.items():
        types[index] = TokenType.CONTROL if token.special else TokenType.USER_DEFINED
    if kind in SENTENCEPIECE_KINDS:
        writer.add_add_space_prefix(not kind.startswith("gemma"))
        types[tokenizer.unk_token_id] = TokenType.UNKNOWN
        for byte in range(256):
            types[tokens.index(f"<0x{byte:02X}>")] = TokenType.BYTE
        writer.add_tokenizer_model("gemma4" if kind == "gemma4" else "llama")
        writer.add_token_scores([-1000.0 if kind == "gemma4" else -float(index) for index in range(rows)])
        if kind == "gemma4":
            writer.add_token_merges(merges_of(tokenizer))
        writer.add_unk_token_id(tokenizer.unk_token_id)
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(kind)
        writer.add_token_merges(merges_of(tokenizer))
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(tokenizer.encode("a")[0] == tokenizer.bos_token_id)
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.chat_template)


def _rope_divisors(model):
    """GGUF's form of Llama 3 scaling: each plain frequency over the scaled one."""
    scaled = model.model.rotary_emb.inv_freq.double().numpy()
    plain = model.config.rope_parameters["rope_theta"] ** -np.linspace(0, 1, len(scaled), endpoint=False)
    return (plain / scaled).astype(np.float32)


def _interleave_halves(rows, heads):
    """Reorders each head's rows so that those which RoPE turns together are neighbours."""
    return rows.reshape(heads, 2, -1, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)


def _in_gguf_order(rows, name, config):
    if ARCHITECTURES[config.model_type] in INTERLEAVED and "q_proj" in name:
        rows = _interleave_halves(rows, config.num_attention_heads)
    if ARCHITECTURES[config.model_type] in INTERLEAVED and "k_proj" in name:
        rows = _interleave_halves(rows, config.num_key_value_heads)
    return np.ascontiguousarray(rows)


def random_tensors(model):
    """The parameters, and the one buffer that Gemma 4 learns."""
    return [*model.named_parameters(), *((name, x) for name, x in model.named_buffers() if "layer_scalar" in name)]


def is_weight_matrix(name, tensor):
    """Those that llama.cpp quantises."""
    exact = ("wpe", "conv1d", "conv.conv", "mlp.gate.", "shared_expert_gate", "router.")
    return tensor.ndim >= 2 and not any(part in name for part in exact)


def adds_one(name, config):
    """Whether the tensor is a gain that the model adds 1 to."""
    is_gain = name.endswith("norm.weight") and "linear_attn" not in name
    return is_gain and config.model_type.startswith(("gemma2", "gemma3", "qwen3_5"))


def write_and_close(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def export_gguf_adapter(config, pairs, alpha, path):
    """`pairs` maps a layer's name to its LoRA matrices A and B."""
    architecture = ARCHITECTURES[config.model_type]
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
    for name, (down, up) in pairs.items():
        if ".linear_attn." in name:
            down = np.ascontiguousarray(gguf_layouts.dealt_out(down.T, config).T) if ".out_proj" in name else down
            up = gguf_layouts.delta_net_rows(up, name, config)
        writer.add_tensor(f"{names.get_name(name)}.weight.lora_a", down)
        writer.add_tensor(f"{names.get_name(name)}.weight.lora_b", _in_gguf_order(up, name, config))
    write_and_close(writer)
    return path


def export_gguf(model, tokenizer, tokenizer_kind, path, encoded=None, **writer_options):
    """Matrices are F16, but for those in `encoded`, which maps a parameter's name to (type, rows of bytes)."""
    config = model.config
    architecture = ARCHITECTURES[config.model_type]
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture], **writer_options)
    _add_settings(writer, config)
    _add_tokenizer(writer, tokenizer, tokenizer_kind, config.vocab_size)
    if config.model_type != "gpt2":
        _add_rope(writer, model)

    for name, parameter in random_tensors(model):
        kind, data = Type.F32, parameter.detach().float().numpy()
        if encoded and name in encoded:
            kind, data = encoded[name]
        elif is_weight_matrix(name, data):
            kind, data = Type.F16, (data.T if name.startswith("transformer.h.") else data).astype(np.float16)
        elif adds_one(name, config):
            data = data + 1
        for gguf_name, part in gguf_layouts.converted(name, data, config, names):
            writer.add_tensor(gguf_name, _in_gguf_order(part, name, config), raw_dtype=kind)

    write_and_close(writer)
    return path
