// GGUF's names for the families of language models.
#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "formats/folder_config.h"
#include "formats/gguf_family.h"

namespace weft::formats::gguf {
namespace {

using nlohmann::json;

// Llama 3's scaling is not here: GGUF stores its result, as the tensor "rope_freqs.weight".
json rope_scaling(const Checkpoint& checkpoint) {
  const json& type = architecture_value(checkpoint, "rope.scaling.type");
  if (!type.is_null() && !type.is_string()) fail("the setting rope.scaling.type is not a string");
  json scaling = {{"rope_type", type.is_null() ? json("linear") : type}};
  copy_settings(scaling, checkpoint, {{"rope.scale_linear", "factor", Kind::kReal, false}});
  copy_settings(scaling, checkpoint, scaling_settings());
  const bool unscaled = type == "none" || (scaling["rope_type"] == "linear" && scaling.value("factor", 1.0) == 1);
  return unscaled ? json() : scaling;
}

void finish_llama(json& config, const Checkpoint& checkpoint) {
  const int64_t width = config["hidden_size"], heads = config["num_attention_heads"];
  config.emplace("num_key_value_heads", heads);
  config.emplace("head_dim", width / heads);
  config.emplace("sliding_window", nullptr);
  config.emplace("rope_theta", 10000.0);
  config["rope_scaling"] = rope_scaling(checkpoint);
  config.emplace("hidden_act", "silu");

  const json& rotated = architecture_value(checkpoint, "rope.dimension_count");
  if (!rotated.is_null() && rotated != config.value("global_head_dim", config["head_dim"])) {
    if (config["model_type"] != "phi3" && !config.contains("linear_key_head_dim"))
      fail("the setting rope.dimension_count differs from the head size, {}", config["head_dim"].get<int64_t>());
    copy_settings(config, checkpoint, {{"rope.dimension_count", "rotary_dim"}});
  }
  // GGUF files Mixtral under "llama".
  if (config.contains("num_experts") && config["model_type"] == "llama") config["model_type"] = "mixtral";
}

/// Entries with the same name replace those of the base.
Family extended(const Family& base, TensorNames tensors, std::vector<Setting> settings,
                decltype(Family::finish) finish) {
  for (const Setting& setting : base.settings) {
    if (std::ranges::count(settings, setting.gguf, &Setting::gguf) == 0) settings.push_back(setting);
  }
  for (const auto& entry : base.tensors) {
    if (std::ranges::count(std::views::values(tensors), entry.second) == 0) tensors.insert(entry);
  }
  return {std::move(tensors), std::move(settings), finish};
}

/// "layer_types", from a number for each layer.
json layer_types(const std::vector<int64_t>& marks, const char* if_marked, const char* if_zero) {
  json types;
  for (const int64_t mark : marks) types.push_back(mark != 0 ? if_marked : if_zero);
  return types;
}

// Longrope's factors are tensors, and no key names it.
void finish_phi3(json& config, const Checkpoint& checkpoint) {
  finish_llama(config, checkpoint);
  if (!checkpoint.tensors.contains("rope_factors_long.weight")) return;
  config["rope_scaling"] = {{"rope_type", "longrope"}};
  copy_settings(config["rope_scaling"], checkpoint,
                {{"rope.scaling.original_context_length", "original_max_position_embeddings"},
                 {"rope.scaling.attn_factor", "attention_factor", Kind::kReal, false}});
}

// No key holds the scale of the scores. Like llama.cpp, this knows the 27B models, which differ, by their depth.
void finish_gemma(json& config, const Checkpoint& checkpoint) {
  const bool second = config["model_type"] == "gemma2";
  if (second) config.emplace("sliding_window", 4096);
  finish_llama(config, checkpoint);
  const int64_t width = config["hidden_size"], heads = config["num_attention_heads"];
  const bool largest = config["num_hidden_layers"] == (second ? 46 : 62);
  config["query_pre_attn_scalar"] = largest ? json(width / heads) : config["head_dim"];
  config["norms_include_one"] = true;
  config.erase("hidden_act");
  add_default_settings(config);
}

// Proportional RoPE is the tensor "rope_freqs.weight", with huge divisors for the pairs that do not turn.
void finish_gemma4(json& config, const Checkpoint& checkpoint) {
  finish_llama(config, checkpoint);
  config.erase("hidden_act");
  config.emplace("rope_local_base_freq", 10000.0);
  config.emplace("hidden_size_per_layer_input", 0);
  const std::vector<int64_t> slides = per_layer(checkpoint, "attention.sliding_window_pattern");
  config["layer_types"] = layer_types(slides, "sliding_attention", "full_attention");
  const std::vector<int64_t> hidden = per_layer(checkpoint, "feed_forward_length");
  config["use_double_wide_mlp"] = hidden.back() == 2 * hidden.front();
  config["enable_moe_block"] = config.contains("num_experts");
  const std::vector<int64_t> kv_heads = per_layer(checkpoint, "attention.head_count_kv");
  for (size_t layer = slides.size(); layer-- > 0;) {
    config[slides[layer] != 0 ? "num_key_value_heads" : "num_global_key_value_heads"] = kv_heads[layer];
    if (slides[layer] == 0)
      config["attention_k_eq_v"] = !checkpoint.tensors.contains(fmt::format("blk.{}.attn_v.weight", layer));
  }
}

void finish_qwen3_moe(json& config, const Checkpoint& checkpoint) {
  finish_llama(config, checkpoint);
  config["norm_topk_prob"] = true;
}

// The last blocks may predict further tokens, and are no part of the stack.
void finish_qwen3_5(json& config, const Checkpoint& checkpoint) {
  finish_llama(config, checkpoint);
  json own;
  copy_settings(own, checkpoint,
                {{"ssm.inner_size", "values"}, {"nextn_predict_layers", "predicting", Kind::kCount, false}});
  config["linear_value_head_dim"] = own["values"].get<int64_t>() / config["linear_num_value_heads"].get<int64_t>();
  config["num_hidden_layers"] = config["num_hidden_layers"].get<int64_t>() - own.value("predicting", 0);
  if (!architecture_value(checkpoint, "attention.recurrent_layers").is_null()) {
    config["layer_types"] =
        layer_types(per_layer(checkpoint, "attention.recurrent_layers"), "linear_attention", "full_attention");
  }
  config["norms_include_one"] = true;
}

// Convolutions have no key heads.
void finish_lfm2(json& config, const Checkpoint& checkpoint) {
  finish_llama(config, checkpoint);
  config["layer_types"] = layer_types(per_layer(checkpoint, "attention.head_count_kv"), "full_attention", "conv");
}

}  // namespace

const Family& llama() {
  static const Family kFamily = {
      .tensors =
          {
              {"token_embd", "embed_tokens"},
              {"blk.#.attn_norm", "layers.#.input_layernorm"},
              {"blk.#.attn_q", "layers.#.self_attn.q_proj"},
              {"blk.#.attn_k", "layers.#.self_attn.k_proj"},
              {"blk.#.attn_v", "layers.#.self_attn.v_proj"},
              {"blk.#.attn_qkv", "layers.#.self_attn.qkv_proj"},
              {"blk.#.attn_q_norm", "layers.#.self_attn.q_norm"},
              {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm"},
              {"blk.#.attn_output", "layers.#.self_attn.o_proj"},
              {"blk.#.ffn_norm", "layers.#.post_attention_layernorm"},
              {"blk.#.ffn_gate", "layers.#.mlp.gate_proj"},
              {"blk.#.ffn_up", "layers.#.mlp.up_proj"},
              {"blk.#.ffn_down", "layers.#.mlp.down_proj"},
              {"output_norm", "norm"},
              {"output", "lm_head"},
          },
      .settings =
          {
              {"block_count", "num_hidden_layers"},
              {"context_length", "max_position_embeddings"},
              {"embedding_length", "hidden_size"},
              {"feed_forward_length", "intermediate_size"},
              {"attention.head_count", "num_attention_heads"},
              {"attention.layer_norm_rms_epsilon", "rms_norm_eps", Kind::kReal},
              {"attention.head_count_kv", "num_key_value_heads", Kind::kCount, false},
              {"attention.key_length", "head_dim", Kind::kCount, false},
              {"attention.sliding_window", "sliding_window", Kind::kCount, false},
              {"expert_count", "num_experts", Kind::kCount, false},
              {"rope.freq_base", "rope_theta", Kind::kReal, false},
          },
      .finish = finish_llama,
  };
  return kFamily;
}

const Family& phi3() {
  static const Family kFamily = extended(llama(), {{"blk.#.ffn_up", "layers.#.mlp.gate_up_proj"}}, {}, finish_phi3);
  return kFamily;
}

const Family& gemma() {
  static const Family kFamily =
      extended(llama(),
               {{"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
                {"blk.#.ffn_norm", "layers.#.pre_feedforward_layernorm"},
                {"blk.#.post_ffw_norm", "layers.#.post_feedforward_layernorm"}},
               {{"attn_logit_softcapping", "attn_logit_softcapping", Kind::kReal, false},
                {"final_logit_softcapping", "final_logit_softcapping", Kind::kReal, false},
                {"attention.sliding_window_pattern", "sliding_window_pattern", Kind::kCount, false},
                {"rope.freq_base_swa", "rope_local_base_freq", Kind::kReal, false}},
               finish_gemma);
  return kFamily;
}

const Family& gemma4() {
  static const Family kFamily =
      extended(llama(),
               {{"per_layer_token_embd", "embed_tokens_per_layer"},
                {"per_layer_model_proj", "per_layer_model_projection"},
                {"per_layer_proj_norm", "per_layer_projection_norm"},
                {"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
                {"blk.#.ffn_norm", "layers.#.pre_feedforward_layernorm"},
                {"blk.#.post_ffw_norm", "layers.#.post_feedforward_layernorm"},
                {"blk.#.pre_ffw_norm_2", "layers.#.pre_feedforward_layernorm_2"},
                {"blk.#.post_ffw_norm_1", "layers.#.post_feedforward_layernorm_1"},
                {"blk.#.post_ffw_norm_2", "layers.#.post_feedforward_layernorm_2"},
                {"blk.#.ffn_gate_inp", "layers.#.router.proj"},
                {"blk.#.ffn_gate_inp.scale", "layers.#.router.scale"},
                {"blk.#.ffn_down_exps.scale", "layers.#.router.per_expert_scale"},
                {"blk.#.ffn_gate_up_exps.weight", "layers.#.experts.gate_up_proj"},
                {"blk.#.ffn_gate_exps.weight", "layers.#.experts.gate_proj"},
                {"blk.#.ffn_up_exps.weight", "layers.#.experts.up_proj"},
                {"blk.#.ffn_down_exps.weight", "layers.#.experts.down_proj"},
                {"blk.#.inp_gate", "layers.#.per_layer_input_gate"},
                {"blk.#.proj", "layers.#.per_layer_projection"},
                {"blk.#.post_norm", "layers.#.post_per_layer_input_norm"},
                {"blk.#.layer_output_scale.weight", "layers.#.layer_scalar"}},
               {{"feed_forward_length", "intermediate_size", Kind::kPerLayer},
                {"attention.head_count_kv", "num_key_value_heads", Kind::kPerLayer},
                {"attention.key_length", "global_head_dim"},
                {"attention.key_length_swa", "head_dim"},
                {"attention.shared_kv_layers", "num_kv_shared_layers", Kind::kCount, false},
                {"embedding_length_per_layer_input", "hidden_size_per_layer_input", Kind::kCount, false},
                {"expert_used_count", "top_k_experts", Kind::kCount, false},
                {"expert_feed_forward_length", "moe_intermediate_size", Kind::kCount, false},
                {"final_logit_softcapping", "final_logit_softcapping", Kind::kReal, false},
                {"rope.freq_base_swa", "rope_local_base_freq", Kind::kReal, false}},
               finish_gemma4);
  return kFamily;
}

const Family& qwen3_moe() {
  static const Family kFamily = extended(llama(),
                                         {{"blk.#.ffn_gate_inp", "layers.#.mlp.gate"},
                                          {"blk.#.ffn_gate_up_exps.weight", "layers.#.mlp.experts.gate_up_proj"},
                                          {"blk.#.ffn_gate_exps.weight", "layers.#.mlp.experts.gate_proj"},
                                          {"blk.#.ffn_up_exps.weight", "layers.#.mlp.experts.up_proj"},
                                          {"blk.#.ffn_down_exps.weight", "layers.#.mlp.experts.down_proj"}},
                                         {{"feed_forward_length", "intermediate_size", Kind::kCount, false},
                                          {"expert_used_count", "num_experts_per_tok", Kind::kCount, false},
                                          {"expert_feed_forward_length", "moe_intermediate_size", Kind::kCount, false}},
                                         finish_qwen3_moe);
  return kFamily;
}

// "A" is -exp(A_log).
const Family& qwen3_5() {
  static const Family kFamily =
      extended(qwen3_moe(),
               {{"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
                {"blk.#.attn_qkv", "layers.#.linear_attn.in_proj_qkv"},
                {"blk.#.attn_gate", "layers.#.linear_attn.in_proj_z"},
                {"blk.#.ssm_alpha", "layers.#.linear_attn.in_proj_a"},
                {"blk.#.ssm_beta", "layers.#.linear_attn.in_proj_b"},
                {"blk.#.ssm_conv1d", "layers.#.linear_attn.conv1d"},
                {"blk.#.ssm_a", "layers.#.linear_attn.A"},
                {"blk.#.ssm_dt.bias", "layers.#.linear_attn.dt_bias"},
                {"blk.#.ssm_norm", "layers.#.linear_attn.norm"},
                {"blk.#.ssm_out", "layers.#.linear_attn.out_proj"},
                {"blk.#.ffn_gate_inp_shexp", "layers.#.mlp.shared_expert_gate"},
                {"blk.#.ffn_gate_shexp", "layers.#.mlp.shared_expert.gate_proj"},
                {"blk.#.ffn_up_shexp", "layers.#.mlp.shared_expert.up_proj"},
                {"blk.#.ffn_down_shexp", "layers.#.mlp.shared_expert.down_proj"}},
               {{"ssm.conv_kernel", "linear_conv_kernel_dim"},
                {"ssm.state_size", "linear_key_head_dim"},
                {"ssm.group_count", "linear_num_key_heads"},
                {"ssm.time_step_rank", "linear_num_value_heads"},
                {"full_attention_interval", "full_attention_interval", Kind::kCount, false},
                {"expert_shared_feed_forward_length", "shared_expert_intermediate_size", Kind::kCount, false}},
               finish_qwen3_5);
  return kFamily;
}

const Family& lfm2() {
  static const Family kFamily = extended(
      llama(),
      {{"token_embd_norm", "embedding_norm"},
       {"blk.#.attn_norm", "layers.#.operator_norm"},
       {"blk.#.attn_q_norm", "layers.#.self_attn.q_layernorm"},
       {"blk.#.attn_k_norm", "layers.#.self_attn.k_layernorm"},
       {"blk.#.attn_output", "layers.#.self_attn.out_proj"},
       {"blk.#.shortconv.conv", "layers.#.conv.conv"},
       {"blk.#.shortconv.in_proj", "layers.#.conv.in_proj"},
       {"blk.#.shortconv.out_proj", "layers.#.conv.out_proj"},
       {"blk.#.ffn_norm", "layers.#.ffn_norm"},
       {"blk.#.ffn_gate", "layers.#.feed_forward.w1"},
       {"blk.#.ffn_up", "layers.#.feed_forward.w3"},
       {"blk.#.ffn_down", "layers.#.feed_forward.w2"}},
      {{"attention.head_count_kv", "num_key_value_heads", Kind::kPerLayer}, {"shortconv.l_cache", "conv_L_cache"}},
      finish_lfm2);
  return kFamily;
}

// GGUF stores GPT-2's matrices as [out, in], like any other model's.
const Family& gpt2() {
  static const Family kFamily = {
      .tensors =
          {
              {"token_embd", "wte"},
              {"position_embd", "wpe"},
              {"blk.#.attn_norm", "h.#.ln_1"},
              {"blk.#.attn_qkv", "h.#.attn.c_attn"},
              {"blk.#.attn_output", "h.#.attn.c_proj"},
              {"blk.#.ffn_norm", "h.#.ln_2"},
              {"blk.#.ffn_up", "h.#.mlp.c_fc"},
              {"blk.#.ffn_down", "h.#.mlp.c_proj"},
              {"output_norm", "ln_f"},
              {"output", "lm_head"},
          },
      .settings =
          {
              {"block_count", "n_layer"},
              {"context_length", "n_positions"},
              {"embedding_length", "n_embd"},
              {"feed_forward_length", "n_inner"},
              {"attention.head_count", "n_head"},
              {"attention.layer_norm_epsilon", "layer_norm_epsilon", Kind::kReal},
          },
  };
  return kFamily;
}

}  // namespace weft::formats::gguf
