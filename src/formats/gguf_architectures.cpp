#include "formats/gguf_architectures.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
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

// Llama 3's scaling is not here: GGUF stores its result, as the tensor "rope_freqs.weight".
json rope_scaling(const Checkpoint& checkpoint) {
  const json& type = architecture_value(checkpoint, "rope.scaling.type");
  if (!type.is_null() && !type.is_string()) fail("the setting rope.scaling.type is not a string");
  json scaling = {{"rope_type", type.is_null() ? json("linear") : type}};
  copy_settings(scaling, checkpoint,
                {
                    {"rope.scale_linear", "factor", Kind::kReal, false},
                    {"rope.scaling.factor", "factor", Kind::kReal, false},
                    {"rope.scaling.original_context_length", "original_max_position_embeddings", Kind::kCount, false},
                    {"rope.scaling.yarn_attn_factor", "attention_factor", Kind::kReal, false},
                    {"rope.scaling.yarn_beta_fast", "beta_fast", Kind::kReal, false},
                    {"rope.scaling.yarn_beta_slow", "beta_slow", Kind::kReal, false},
                });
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
  config["hidden_act"] = "silu";

  const json& rotated = architecture_value(checkpoint, "rope.dimension_count");
  if (!rotated.is_null() && rotated != config["head_dim"]) {
    fail("the setting rope.dimension_count differs from the head size, {}", config["head_dim"].get<int64_t>());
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
  if (constexpr std::string_view kBlock = "blk."; stem.starts_with(kBlock)) {
    layer = stem.substr(kBlock.size(), stem.find('.', kBlock.size()) - kBlock.size());
    stem.replace(kBlock.size(), layer.size(), "#");
  }
  const auto found = names.find(stem);
  if (found == names.end()) return name;
  std::string translated(found->second);
  if (const size_t mark = translated.find('#'); mark != std::string::npos) translated.replace(mark, 1, layer);
  return translated + name.substr(suffix);
}

}  // namespace

void translate_gguf(Checkpoint& checkpoint) {
  const json& name = member(checkpoint.gguf_metadata, "general.architecture");
  if (!name.is_string()) fail("the key general.architecture is missing");
  if (member(checkpoint.gguf_metadata, "general.type") == "adapter") fail("this is a LoRA adapter, not a model");
  const auto architecture = std::ranges::find(kArchitectures, name.get<std::string>(), &Architecture::name);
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
