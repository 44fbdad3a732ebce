#include "formats/folder_config.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/numbers.h"
#include "formats/json_text.h"

namespace weft::formats {
namespace {

using nlohmann::json;

// Models that also take images or sound. Only their text model runs.
void unwrap_text_config(json& config) {
  const std::string type = config["model_type"];
  if (type == "gemma4_unified_text") config["model_type"] = "gemma4_text";
  constexpr std::string_view kWrappers[] = {"gemma3", "gemma4", "gemma4_unified", "qwen3_5", "qwen3_5_moe"};
  if (std::ranges::count(kWrappers, type) == 0) return;
  json text = member(config, "text_config");
  if (!text.is_object()) fail("text_config is missing");
  text["model_type"] = type == "gemma4_unified" ? "gemma4_text" : type + "_text";
  if (member(config, "tie_word_embeddings") == true) text["tie_word_embeddings"] = true;
  if (config.contains("eos_token_id")) text["eos_token_id"] = config["eos_token_id"];
  config = std::move(text);
}

// transformers 5 gives each kind of layer its own "rope_parameters". Earlier versions give the local layers a base.
void split_local_rope(json& config) {
  const json by_kind = member(config, "rope_parameters");
  const json& local = member(by_kind, "sliding_attention");
  if (!local.is_object()) return;
  if (local.value("rope_type", json("default")) != "default") fail("scaled RoPE in sliding layers is not supported");
  if (local.contains("rope_theta")) config["rope_local_base_freq"] = local["rope_theta"];
  config["rope_parameters"] = member(by_kind, "full_attention");
}

// transformers 5 writes "rope_parameters", with the base inside. Earlier versions write "rope_theta" beside
// "rope_scaling", whose kind is under "rope_type" or, earlier still, "type".
void normalise_rope(json& config) {
  if (!config.contains("rope_parameters") && !config.contains("rope_scaling") && !config.contains("rope_theta")) return;
  json scaling = member(config, "rope_parameters");
  config.erase("rope_parameters");
  if (!scaling.is_null() && !scaling.is_object()) fail("rope_parameters is not an object");
  if (const json& older = member(config, "rope_scaling"); !older.is_null()) {
    if (!older.is_object()) fail("rope_scaling is not an object");
    if (scaling.is_object() && !older.empty()) scaling.erase("rope_type");
    scaling.update(older);
  }

  if (scaling.is_object()) {
    if (scaling.contains("rope_theta")) config["rope_theta"] = scaling["rope_theta"];
    if (scaling.contains("type")) scaling.emplace("rope_type", json(scaling["type"]));
    scaling.erase("rope_theta");
    scaling.erase("type");
    if (scaling.contains("partial_rotary_factor")) config["partial_rotary_factor"] = scaling["partial_rotary_factor"];
    if (scaling.empty() || member(scaling, "rope_type") == "default") scaling = nullptr;
  }
  config["rope_scaling"] = std::move(scaling);
}

// Phi-3's first releases had other names for longrope, and keep its original context outside the scaling's settings.
void normalise_longrope(json& config) {
  if (config["model_type"] != "phi3" || !member(config, "rope_scaling").is_object()) return;
  json& scaling = config["rope_scaling"];
  if (scaling["rope_type"] == "su" || scaling["rope_type"] == "yarn") scaling["rope_type"] = "longrope";
  constexpr char kOriginal[] = "original_max_position_embeddings";
  if (config.contains(kOriginal)) scaling[kOriginal] = config[kOriginal];
}

// Qwen states a window even when it is switched off, as it is by default.
void normalise_sliding_window(json& config) {
  const json& type = config["model_type"];
  if ((type == "qwen2" || type == "qwen3" || type == "qwen3_moe" || type == "smollm3") &&
      member(config, "use_sliding_window") != true)
    config["sliding_window"] = nullptr;
}

void rename(json& config, const char* from, const char* to) {
  if (!config.contains(from)) return;
  config[to] = json(config[from]);
  config.erase(from);
}

// Gemma 4's global layers have heads of their own: under two keys as published, and in "per_layer_config" as
// transformers saves them.
void normalise_gemma4(json& config) {
  if (config["model_type"] != "gemma4_text") return;
  if (member(config, "attention_k_eq_v") != true) config.erase("num_global_key_value_heads");
  if (!config.contains("rope_theta")) {
    config.emplace("rope_parameters", json{{"rope_type", "proportional"}, {"partial_rotary_factor", 0.25}});
  }
  if (!config.contains("per_layer_config")) return;
  config["global_head_dim"] = config.value("head_dim", json(256));
  for (json own : json(config["per_layer_config"])) {
    rename(own, "head_dim", "global_head_dim");
    rename(own, "num_key_value_heads", "num_global_key_value_heads");
    for (const auto& [key, value] : own.items()) {
      if (key.find("global_") == std::string::npos) fail("the setting {:?} cannot differ between layers", key);
      config[key] = value;
    }
  }
}

// LFM2 has names of its own, and states the feed-forward's size before an adjustment.
void normalise_lfm2(json& config) {
  if (config["model_type"] != "lfm2") return;
  rename(config, "norm_eps", "rms_norm_eps");
  rename(config, "tie_embedding", "tie_word_embeddings");
  rename(config, "block_ff_dim", "intermediate_size");
  if (member(config, "block_auto_adjust_ff_dim") == false) return;
  const auto positive = [&](const char* name, double fallback) {
    const json value = config.value(name, json(fallback));
    if (!value.is_number() || value <= 0 || value > 1 << 24) fail("{} is not a positive number", name);
    return value.get<double>();
  };
  auto hidden = static_cast<int64_t>(2 * positive("intermediate_size", 12288) / 3);
  if (!config.value("block_ffn_dim_multiplier", json(1)).is_null()) {
    hidden = round_up(static_cast<int64_t>(positive("block_ffn_dim_multiplier", 1) * static_cast<double>(hidden)),
                      static_cast<int64_t>(std::ceil(positive("block_multiple_of", 256))));
  }
  config["intermediate_size"] = hidden;
  config["block_auto_adjust_ff_dim"] = false;
}

}  // namespace

void add_default_settings(json& config) {
  static const json kDefaults = json::parse(R"({
    "gemma2": {"head_dim": 256, "query_pre_attn_scalar": 256, "sliding_window": 4096, "sliding_window_pattern": 2,
               "attn_logit_softcapping": 50.0, "final_logit_softcapping": 30.0},
    "gemma3_text": {"vocab_size": 262208, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
                    "max_position_embeddings": 131072, "query_pre_attn_scalar": 256, "sliding_window": 4096,
                    "sliding_window_pattern": 6, "rope_theta": 1e6, "rope_local_base_freq": 1e4},
    "gemma4_text": {"head_dim": 256, "global_head_dim": 512, "sliding_window": 512, "rope_theta": 1e6,
                    "rope_local_base_freq": 1e4},
    "lfm2": {"rms_norm_eps": 1e-5, "rope_theta": 1e6, "conv_L_cache": 3},
    "qwen3_5_text": {"head_dim": 256, "partial_rotary_factor": 0.25},
    "qwen3_5_moe_text": {"head_dim": 256, "partial_rotary_factor": 0.25},
    "phi3": {"rms_norm_eps": 1e-5},
    "qwen3": {"head_dim": 128},
    "smollm3": {"rope_theta": 2e6}
  })");
  for (const auto& [key, value] : member(kDefaults, config["model_type"].get<std::string>()).items())
    config.emplace(key, value);
}

void normalise_config(json& config) {
  if (!member(config, "model_type").is_string()) fail("model_type is missing");
  unwrap_text_config(config);
  rename(config, "num_local_experts", "num_experts");
  normalise_gemma4(config);
  normalise_lfm2(config);
  split_local_rope(config);
  normalise_rope(config);
  normalise_longrope(config);
  normalise_sliding_window(config);
  add_default_settings(config);
}

}  // namespace weft::formats
