"""The keys and tensor layouts that llama.cpp's converter gives mixtures of experts, Qwen3.5, Gemma 4 and LFM2."""

import numpy as np


def add_experts(writer, config):
    writer.add_expert_count(config.num_experts)
    writer.add_expert_used_count(getattr(config, "top_k_experts", None) or config.num_experts_per_tok)
    writer.add_expert_feed_forward_length(config.moe_intermediate_size)
    if shared := getattr(config, "shared_expert_intermediate_size", None):
        writer.add_expert_shared_feed_forward_length(shared)


def add_qwen3_5(writer, config):
    if config.model_type == "qwen3_5_text":
        writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_rope_dimension_count(int(config.head_dim * config.rope_parameters["partial_rotary_factor"]))
    writer.add_rope_dimension_sections([11, 11, 10, 0])
    writer.add_ssm_conv_kernel(config.linear_conv_kernel_dim)
    writer.add_ssm_state_size(config.linear_key_head_dim)
    writer.add_ssm_group_count(config.linear_num_key_heads)
    writer.add_ssm_time_step_rank(config.linear_num_value_heads)
    writer.add_ssm_inner_size(config.linear_num_value_heads * config.linear_value_head_dim)
    writer.add_full_attention_interval(config.layer_types.index("full_attention") + 1)


def add_lfm2(writer, config):
    hidden = int(config.block_ffn_dim_multiplier * int(2 * config.intermediate_size / 3))
    writer.add_feed_forward_length(hidden + -hidden % config.block_multiple_of)
    writer.add_head_count_kv([config.num_key_value_heads * (kind != "conv") for kind in config.layer_types])
    writer.add_layer_norm_rms_eps(config.norm_eps)
    writer.add_shortconv_l_cache(config.conv_L_cache)


def add_gemma4(writer, config):
    layers = [config.per_layer_config[index] for index in range(config.num_hidden_layers)]
    wide = config.num_kv_shared_layers * config.use_double_wide_mlp
    writer.add_feed_forward_length(
        [config.intermediate_size] * (len(layers) - wide) + [2 * config.intermediate_size] * wide
    )
    writer.add_head_count_kv([layer.num_key_value_heads for layer in layers])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_sliding_window(config.sliding_window)
    writer.add_sliding_window_pattern([kind == "sliding_attention" for kind in config.layer_types])
    writer.add_shared_kv_layers(config.num_kv_shared_layers)
    writer.add_embedding_length_per_layer_input(config.hidden_size_per_layer_input)
    writer.add_final_logit_softcapping(config.final_logit_softcapping)
    writer.add_rope_freq_base_swa(config.rope_parameters["sliding_attention"]["rope_theta"])
    local, whole = layers[0].head_dim, layers[-1].head_dim
    for key in ("key_length", "value_length", "rope_dimension_count"):
        getattr(writer, f"add_{key}")(whole)
        getattr(writer, f"add_{key}_swa")(local)
    turning = np.arange(whole // 2) < whole // 2 * config.rope_parameters["full_attention"]["partial_rotary_factor"]
    writer.add_tensor("rope_freqs.weight", np.where(turning, 1, 1e30).astype(np.float32))


SETTINGS = {"qwen3_5_text": add_qwen3_5, "qwen3_5_moe_text": add_qwen3_5, "lfm2": add_lfm2, "gemma4_text": add_gemma4}


def dealt_out(data, config):
    """Reorders the first axis so that neighbouring value heads belong to different key heads."""
    keys, values = config.linear_num_key_heads, config.linear_num_value_heads
    return data.reshape(keys, values // keys, -1).swapaxes(0, 1).reshape(data.shape)


def delta_net_rows(data, name, config):
    if ".in_proj_qkv" in name or ".conv1d" in name:
        first_value = 2 * config.linear_num_key_heads * config.linear_key_head_dim
        return np.concatenate([data[:first_value], dealt_out(data[first_value:], config)])
    return data if ".out_proj" in name or ".norm" in name else dealt_out(data, config)


def converted(name, data, config, names):
    """Yields the GGUF name and the contents of each tensor that one of the model's becomes."""
    if ".conv" in name and data.ndim == 3:
        data = data[:, 0]
    if ".linear_attn." in name:
        data = dealt_out(data.T, config).T if ".out_proj" in name else delta_net_rows(data, name, config)
    layer = "blk." + name.split(".")[2] if ".layers." in name else None
    if name.endswith("A_log"):
        yield f"{layer}.ssm_a", -np.exp(data)
    elif name.endswith("dt_bias"):
        yield f"{layer}.ssm_dt.bias", data
    elif name.endswith("router.scale"):
        yield f"{layer}.ffn_gate_inp.scale", data
    elif name.endswith("per_expert_scale"):
        yield f"{layer}.ffn_down_exps.scale", data
    elif name.endswith("experts.gate_up_proj") and config.model_type != "gemma4_text":
        yield from zip(
            [f"{layer}.ffn_gate_exps.weight", f"{layer}.ffn_up_exps.weight"], np.split(data, 2, 1), strict=True
        )
    else:
        yield (
            names.get_name(name if name.endswith((".weight", ".bias")) else f"{name}.weight", (".weight", ".bias")),
            data,
        )
