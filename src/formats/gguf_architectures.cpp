#include "formats/gguf_architectures.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "formats/folder_config.h"
#include "formats/json_text.h"

namespace weft::formats {
namespace {

using nlohmann::json;

/// GGUF's tensor names to Hugging Face's, both without ".weight" or ".bias". "#" stands for the layer's number.
using TensorNames = std::map<std::string_view, std::string_view>;

enum class Kind { kCount, kReal };

struct Setting {
  std::string_view gguf;  ///< The key, after the architecture's name.
  std::string_view config;
  Kind kind = Kind::kCount;
  bool required = true;
};

/// What architectures with the same tensor and setting names share.
struct Family {
  TensorNames tensors;
  std::vector<Setting> settings;
  void (*finish)(json& config, const Checkpoint& checkpoint);  ///< Adds what no single key holds.
};

struct Architecture {
  std::string_view name;  ///< "general.architecture".
  const Family& family;
  std::string_view fixed_config;  ///< JSON for the settings that the name implies.
};

const json& architecture_value(const Checkpoint& checkpoint, std::string_view key) {
  const auto& name = checkpoint.gguf_metadata.at("general.architecture").get_ref<const std::string&>();
  return member(checkpoint.gguf_metadata, fmt::format("{}.{}", name, key));
}

// Copies positive numbers into `config`. An optional one that is absent or zero is left out.
void copy_settings(json& config, const Checkpoint& checkpoint, const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    const json& value = architecture_value(checkpoint, setting.gguf);
    if (!setting.required && (value.is_null() || value == 0)) continue;
    if (value.is_null()) fail("the setting {} is missing", setting.gguf);
    const bool count = setting.kind == Kind::kCount;
    const double number = (count ? value.is_number_integer() : value.is_number()) ? value.get<double>() : 0;
    if (!std::isfinite(number) || number <= 0 || (count && number > INT32_MAX)) {
      fail("the setting {} is not a positive {}", setting.gguf, count ? "32-bit integer" : "number");
    }
    config[setting.config] = value;
  }
}

const std::vector<Setting> kScalingSettings = {
    {"rope.scaling.factor", "factor", Kind::kReal, false},
    {"rope.scaling.original_context_length", "original_max_position_embeddings", Kind::kCount, false},
    {"rope.scaling.yarn_attn_factor", "attention_factor", Kind::kReal, false},
    {"rope.scaling.yarn_beta_fast", "beta_fast", Kind::kReal, false},
    {"rope.scaling.yarn_beta_slow", "beta_slow", Kind::kReal, false},
};

// Llama 3's scaling is not here: GGUF stores its result, as the tensor "rope_freqs.weight".
json rope_scaling(const Checkpoint& checkpoint) {
  const json& type = architecture_value(checkpoint, "rope.scaling.type");
  if (!type.is_null() && !type.is_string()) fail("the setting rope.scaling.type is not a string");
  json scaling = {{"rope_type", type.is_null() ? json("linear") : type}};
  copy_settings(scaling, checkpoint, {{"rope.scale_linear", "factor", Kind::kReal, false}});
  copy_settings(scaling, checkpoint, kScalingSettings);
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
  if (!rotated.is_null() && rotated != config["head_dim"]) {
    if (config["model_type"] != "phi3")
      fail("the setting rope.dimension_count differs from the head size, {}", config["head_dim"].get<int64_t>());
    copy_settings(config, checkpoint, {{"rope.dimension_count", "rotary_dim"}});
  }
  // GGUF files Mixtral under "llama".
  if (config.contains("num_local_experts") && config["model_type"] == "llama") config["model_type"] = "mixtral";
}

const Family kLlama = {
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
            {"expert_count", "num_local_experts", Kind::kCount, false},
            {"rope.freq_base", "rope_theta", Kind::kReal, false},
        },
    .finish = finish_llama,
};

Family llama_with(TensorNames tensors, std::vector<Setting> settings, decltype(Family::finish) finish) {
  settings.insert(settings.begin(), kLlama.settings.begin(), kLlama.settings.end());
  tensors.insert(kLlama.tensors.begin(), kLlama.tensors.end());
  return {std::move(tensors), std::move(settings), finish};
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

const Family kPhi3 = llama_with({{"blk.#.ffn_up", "layers.#.mlp.gate_up_proj"}}, {}, finish_phi3);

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

const Family kGemma = llama_with({{"blk.#.post_attention_norm", "layers.#.post_attention_layernorm"},
                                  {"blk.#.ffn_norm", "layers.#.pre_feedforward_layernorm"},
                                  {"blk.#.post_ffw_norm", "layers.#.post_feedforward_layernorm"}},
                                 {{"attn_logit_softcapping", "attn_logit_softcapping", Kind::kReal, false},
                                  {"final_logit_softcapping", "final_logit_softcapping", Kind::kReal, false},
                                  {"attention.sliding_window_pattern", "sliding_window_pattern", Kind::kCount, false},
                                  {"rope.freq_base_swa", "rope_local_base_freq", Kind::kReal, false}},
                                 finish_gemma);

// GGUF stores GPT-2's matrices as [out, in], like any other model's.
const Family kGpt2 = {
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

const Architecture kArchitectures[] = {
    {"llama", kLlama, R"({"model_type": "llama", "rope_interleaved": true})"},
    {"qwen2", kLlama, R"({"model_type": "qwen2", "rope_interleaved": false})"},
    {"qwen3", kLlama, R"({"model_type": "qwen3", "rope_interleaved": false})"},
    {"smollm3", kLlama, R"({"model_type": "smollm3", "rope_interleaved": true})"},
    {"phi3", kPhi3, R"({"model_type": "phi3", "rope_interleaved": false})"},
    {"gemma2", kGemma, R"({"model_type": "gemma2", "rope_interleaved": false})"},
    {"gemma3", kGemma, R"({"model_type": "gemma3_text", "rope_interleaved": false})"},
    {"gpt2", kGpt2, R"({"model_type": "gpt2", "activation_function": "gelu_new"})"},
};

json make_config(const Checkpoint& checkpoint, const Architecture& architecture) {
  json config = parse_json(architecture.fixed_config);
  copy_settings(config, checkpoint, architecture.family.settings);

  const auto embedding = checkpoint.tensors.find("token_embd.weight");
  if (embedding == checkpoint.tensors.end() || embedding->second.shape.size() != 2) {
    fail("the matrix token_embd.weight is missing");
  }
  config["vocab_size"] = embedding->second.shape.front();
  config["tie_word_embeddings"] = !checkpoint.tensors.contains("output.weight");
  for (const std::string key : {"bos_token_id", "eos_token_id"}) {
    const json& id = member(checkpoint.gguf_metadata, "tokenizer.ggml." + key);
    if (id.is_number_integer()) config[key] = id;
  }
  if (architecture.family.finish) architecture.family.finish(config, checkpoint);
  return config;
}

// A name that is not in the table stays as it is.
std::string translate_name(const std::string& name, const TensorNames& names) {
  const size_t suffix = std::min(name.rfind('.'), name.size());
  std::string stem = name.substr(0, suffix), layer;
  if (const size_t dot = stem.find('.'); dot != std::string::npos) {
    layer = stem.substr(dot + 1, stem.find('.', dot + 1) - dot - 1);
    stem.replace(dot + 1, layer.size(), "#");
  }
  const auto found = names.find(stem);
  if (found == names.end()) return name;
  std::string translated(found->second);
  if (const size_t mark = translated.find('#'); mark != std::string::npos) translated.replace(mark, 1, layer);
  return translated + name.substr(suffix);
}

std::string architecture_name(const Checkpoint& checkpoint) {
  const json& name = member(checkpoint.gguf_metadata, "general.architecture");
  if (!name.is_string()) fail("the key general.architecture is missing");
  return name;
}

void add_keys(json& metadata, std::string_view architecture, const json& config, const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    const json& value = member(config, setting.config);
    if (!value.is_number()) continue;
    metadata[fmt::format("{}.{}", architecture, setting.gguf)] =
        setting.kind == Kind::kReal ? json(value.get<double>()) : value;
  }
}

}  // namespace

Checkpoint with_gguf_names(const Checkpoint& model) {
  const json type = model.config["model_type"] == "mistral" ? json("llama") : model.config["model_type"];
  const auto architecture = std::ranges::find_if(
      kArchitectures, [&](const Architecture& known) { return parse_json(known.fixed_config)["model_type"] == type; });
  if (architecture == std::end(kArchitectures)) fail("weft cannot write the architecture {} as GGUF", type.dump());

  Checkpoint gguf{.config = parse_json(architecture->fixed_config),
                  .gguf_metadata = {{"general.architecture", architecture->name}},
                  .mappings = model.mappings};
  add_keys(gguf.gguf_metadata, architecture->name, model.config, architecture->family.settings);
  add_keys(gguf.gguf_metadata, architecture->name, member(model.config, "rope_scaling"), kScalingSettings);
  TensorNames names;
  for (const auto& [gguf_name, name] : architecture->family.tensors) names.emplace(name, gguf_name);
  for (const auto& [name, tensor] : model.tensors) {
    if (name == "lm_head.weight" && !has_own_head(model)) continue;
    const std::string translated = translate_name(name, names);
    if (translated == name) fail("GGUF has no name for the tensor {:?}", name);
    gguf.tensors[translated] = tensor;
  }
  return gguf;
}

void translate_gguf_adapter(Checkpoint& adapter) {
  const std::string name = architecture_name(adapter);
  if (member(adapter.gguf_metadata, "adapter.type") != "lora") fail("this is not a LoRA adapter");
  if (adapter.gguf_metadata.contains("adapter.alora.invocation_tokens")) fail("activated LoRA is not supported");
  const auto architecture = std::ranges::find(kArchitectures, name, &Architecture::name);
  if (architecture == std::end(kArchitectures)) fail("the adapter is for the architecture '{}'", name);
  adapter.config = parse_json(architecture->fixed_config);
  if (const json& alpha = member(adapter.gguf_metadata, "adapter.lora.alpha"); alpha != 0)
    adapter.config["lora_alpha"] = alpha;

  std::map<std::string, StoredTensor> renamed;
  for (const auto& [gguf_name, tensor] : adapter.tensors) {
    const bool first = gguf_name.ends_with(".weight.lora_a");
    if (!first && !gguf_name.ends_with(".weight.lora_b")) fail("tensor {:?} is no part of a LoRA pair", gguf_name);
    std::string weight = translate_name(gguf_name.substr(0, gguf_name.rfind('.')), architecture->family.tensors);
    renamed[weight.insert(weight.rfind('.'), first ? ".lora_A" : ".lora_B")] = tensor;
  }
  adapter.tensors = std::move(renamed);
}

void translate_gguf(Checkpoint& checkpoint) {
  const std::string name = architecture_name(checkpoint);
  if (member(checkpoint.gguf_metadata, "general.type") == "adapter") fail("this is a LoRA adapter, not a model");
  const auto architecture = std::ranges::find(kArchitectures, name, &Architecture::name);
  if (architecture == std::end(kArchitectures)) {
    checkpoint.config = {{"model_type", name}};
    return;
  }

  checkpoint.config = make_config(checkpoint, *architecture);
  std::map<std::string, StoredTensor> renamed;
  for (auto& [gguf_name, tensor] : checkpoint.tensors) {
    const auto [entry, added] =
        renamed.emplace(translate_name(gguf_name, architecture->family.tensors), std::move(tensor));
    if (!added) fail("tensor {:?} appears twice", entry->first);
  }
  checkpoint.tensors = std::move(renamed);
}

}  // namespace weft::formats
