#include "formats/folder_config.h"

#include "base/fail.h"
#include "formats/json_text.h"

namespace weft::formats {
namespace {

using nlohmann::json;

// Gemma 3 with its vision tower. Only the text model runs.
void unwrap_text_config(json& config) {
  if (config["model_type"] != "gemma3") return;
  json text = member(config, "text_config");
  if (!text.is_object()) fail("text_config is missing");
  text["model_type"] = "gemma3_text";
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
  if ((type == "qwen2" || type == "qwen3" || type == "smollm3") && member(config, "use_sliding_window") != true)
    config["sliding_window"] = nullptr;
}

}  // namespace

void add_default_settings(json& config) {
  static const json kDefaults = json::parse(R"({
    "gemma2": {"head_dim": 256, "query_pre_attn_scalar": 256, "sliding_window": 4096, "sliding_window_pattern": 2,
               "attn_logit_softcapping": 50.0, "final_logit_softcapping": 30.0},
    "gemma3_text": {"vocab_size": 262208, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
                    "max_position_embeddings": 131072, "query_pre_attn_scalar": 256, "sliding_window": 4096,
                    "sliding_window_pattern": 6, "rope_theta": 1e6, "rope_local_base_freq": 1e4},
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
  split_local_rope(config);
  normalise_rope(config);
  normalise_longrope(config);
  normalise_sliding_window(config);
  add_default_settings(config);
}

}  // namespace weft::formats
