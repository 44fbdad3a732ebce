// What GGUF wants of a Hugging Face folder beyond other names: Llama's paired rows, gains with their 1, RoPE's factors
// as tensors, settings for each layer, and Qwen3.5's order of heads.
#include "api/gguf_export.h"

#include <cmath>

#include "api/rwkv_export.h"
#include "base/encoding.h"
#include "formats/expert_stacks.h"
#include "formats/file_checks.h"
#include "formats/gguf.h"
#include "formats/gguf_architectures.h"
#include "formats/gguf_writer.h"
#include "formats/json_text.h"
#include "formats/rwkv.h"
#include "formats/sentence_settings.h"
#include "formats/translation_files.h"
#include "models/architectures.h"
#include "models/value_heads.h"
#include "nn/rope.h"
#include "text/gguf_vocabulary.h"

namespace weft::api {
namespace {

using formats::Checkpoint;
using formats::member;
using formats::StoredTensor;
using nlohmann::json;

std::vector<std::string> names_with(const Checkpoint& model, std::string_view part) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : model.tensors) {
    if (name.find(part) != std::string::npos) names.push_back(name);
  }
  return names;
}

std::vector<float> floats_of(const StoredTensor& vector) {
  if (vector.shape.size() != 1) fail("a tensor that must be a vector has {} axes", vector.shape.size());
  std::vector<float> values(vector.shape[0]);
  std::vector<std::byte> scratch;
  widen(*vector.format, vector.row(0, scratch), values);
  return values;
}

void set_vector(Checkpoint& model, const std::string& name, std::vector<float> values) {
  const auto kept = std::make_shared<std::vector<float>>(std::move(values));
  model.tensors[name] = {{std::ssize(*kept)}, &weight_format("f32"), std::as_bytes(std::span(*kept))};
  model.mappings.push_back(kept);
}

/// Reorders each row's elements.
void reorder_columns(StoredTensor& tensor, const nn::RowOrder& order) {
  tensor.read_row = [stored = tensor, order](int64_t row, std::vector<std::byte>& out) {
    std::vector<std::byte> scratch;
    const auto bytes = stored.row(row, scratch);
    const int64_t size = stored.format->block_bytes;
    out.resize(bytes.size());
    for (int64_t i = 0; i < std::ssize(order); ++i) std::copy_n(&bytes[order[i] * size], size, &out[i * size]);
  };
}

/// Reorders a matrix's rows, or a vector's elements.
void reorder(const std::string& name, StoredTensor& tensor, const nn::RowOrder& order, bool columns = false) {
  if (tensor.shape.empty() || tensor.shape[columns ? tensor.shape.size() - 1 : 0] != std::ssize(order))
    fail("the tensor {} does not have the heads that the model's settings imply", name);
  if (columns || tensor.shape.size() == 1) return reorder_columns(tensor, order);
  tensor = formats::with_rows(tensor, tensor.shape, [order](int64_t row) { return order.at(row); });
}

/// Spells out what `transformers` assumes and GGUF does not.
void state_implied_settings(json& config) {
  const nn::Settings settings(config);
  if (config["model_type"] == "gpt2") {
    config["n_inner"] = settings.size("n_inner", 4 * settings.size("n_embd"));
    config["layer_norm_epsilon"] = settings.number("layer_norm_epsilon", 1e-5);
    return;
  }
  const int64_t heads = settings.size("num_attention_heads");
  config["num_key_value_heads"] = settings.size("num_key_value_heads", heads);
  config["head_dim"] = settings.size("head_dim", settings.size("hidden_size") / heads);
  config["rms_norm_eps"] = settings.number("rms_norm_eps", 1e-6);
  config["rope_theta"] = settings.number("rope_theta", 10000);
}

/// Gives Qwen3.5's decay rates the form that GGUF has.
void replace_log_rates(Checkpoint& model) {
  for (const std::string& name : names_with(model, ".linear_attn.A_log")) {
    std::vector<float> rates = floats_of(model.tensors.extract(name).mapped());
    for (float& rate : rates) rate = -std::exp(rate);
    set_vector(model, name.substr(0, name.rfind('_')), std::move(rates));
  }
}

class Conversion {
 public:
  explicit Conversion(const Checkpoint& folder)
      : config_(folder.config), settings_(config_), gguf_(formats::with_gguf_names(folder)) {
    if (config_["model_type"] != "gpt2") {
      add_rope();
      if (member(gguf_.config, "rope_interleaved") == true) pair_rows();
    }
    const std::string type = settings_.text("model_type");
    if (type == "gemma2" || type == "gemma3_text" || type.starts_with("qwen3_5")) add_one_to_gains();
    if (type == "gemma4_text") add_gemma4();
    if (type == "lfm2") add_lfm2();
    if (type.starts_with("qwen3_5")) add_qwen3_5();
    refuse_lost_settings();
    gguf_.gguf_metadata.update(text::gguf_tokenizer_keys(folder, gguf_.tensors.at("token_embd.weight").shape[0]));
  }

  [[nodiscard]] const Checkpoint& result() const { return gguf_; }

 private:
  void set(std::string_view key, json value) {
    const std::string architecture = gguf_.gguf_metadata["general.architecture"];
    gguf_.gguf_metadata[fmt::format("{}.{}", architecture, key)] = std::move(value);
  }

  /// A list of `of_layer(layer)`.
  [[nodiscard]] json per_layer(const auto& of_layer) const {
    const int64_t layers = settings_.size("num_hidden_layers");
    if (layers > std::ssize(gguf_.tensors)) fail("the model lacks the tensors of {} layers", layers);
    json list;
    for (int64_t layer = 0; layer < layers; ++layer) list.push_back(of_layer(layer));
    return list;
  }

  [[nodiscard]] const StoredTensor* tensor_of(int64_t layer, std::string_view role) const {
    const auto found = gguf_.tensors.find(fmt::format("blk.{}.{}.weight", layer, role));
    return found == gguf_.tensors.end() ? nullptr : &found->second;
  }

  void add_rope() {
    const int64_t dim = settings_.size("global_head_dim", settings_.size("head_dim"));
    const int64_t rotated = nn::rotated_size(settings_, dim);
    set("attention.value_length", dim);
    set("rope.dimension_count", rotated);
    const nn::Settings scaling = settings_.group("rope_scaling");
    const std::string kind = scaling.text("rope_type", "default");
    const std::vector<float> divisors = nn::scaling_divisors(settings_, rotated);
    if (kind == "llama3" || kind == "proportional") set_vector(gguf_, "rope_freqs.weight", divisors);
    if (kind == "longrope") {
      set_vector(gguf_, "rope_factors_long.weight", scaling.numbers("long_factor", rotated / 2));
      set_vector(gguf_, "rope_factors_short.weight", scaling.numbers("short_factor", rotated / 2));
      set("rope.scaling.attn_factor", nn::rope_gain(settings_));
    }
    if (kind == "llama3" || kind == "longrope") set("rope.scaling.factor", 1.0);
    if (kind == "linear" || kind == "yarn") set("rope.scaling.type", kind);
    if (!scaling.flag("truncate", true)) fail("GGUF cannot express this model's setting truncate");
  }

  void pair_rows() {
    const int64_t dim = settings_.size("head_dim");
    for (auto& [name, tensor] : gguf_.tensors) {
      if (name.find(".attn_q.") == std::string::npos && name.find(".attn_k.") == std::string::npos) continue;
      if (tensor.shape.empty() || tensor.shape[0] % dim != 0) fail("the tensor {} is no whole number of heads", name);
      reorder(name, tensor, nn::paired_rows(tensor.shape[0] / dim, dim, dim));
    }
  }

  void add_one_to_gains() {
    for (const auto& [name, tensor] : gguf_.tensors) {
      if (!name.ends_with("norm.weight") || name.ends_with("ssm_norm.weight") || tensor.shape.size() != 1) continue;
      std::vector<float> gains = floats_of(tensor);
      for (float& gain : gains) gain += 1;
      set_vector(gguf_, name, std::move(gains));
    }
  }

  void add_gemma4() {
    const int64_t first_shared = settings_.size("num_hidden_layers") - settings_.count("num_kv_shared_layers", 0);
    const int64_t hidden = settings_.size("intermediate_size"), kv_heads = settings_.size("num_key_value_heads");
    const json slides = per_layer([&](int64_t layer) { return models::gemma4_slides(settings_, layer); });
    set("attention.sliding_window_pattern", slides);
    set("attention.head_count_kv", per_layer([&](int64_t layer) {
          return slides[layer] ? kv_heads : settings_.size("num_global_key_value_heads", kv_heads);
        }));
    set("feed_forward_length", per_layer([&](int64_t layer) {
          return layer >= first_shared && settings_.flag("use_double_wide_mlp", false) ? 2 * hidden : hidden;
        }));
    set("attention.value_length_swa", settings_.size("head_dim"));
    set("rope.dimension_count_swa", settings_.size("head_dim"));
    const bool has_inputs = gguf_.tensors.contains("per_layer_token_embd.weight");
    set("embedding_length_per_layer_input", has_inputs ? settings_.size("hidden_size_per_layer_input", 256) : 0);
    if (!gguf_.tensors.contains("rope_freqs.weight")) fail("GGUF has only proportional RoPE for Gemma 4");
  }

  void drop_middle_axes(std::string_view role) {
    for (const std::string& name : names_with(gguf_, role)) {
      std::vector<int64_t>& shape = gguf_.tensors[name].shape;
      if (shape.size() == 3 && shape[1] == 1) shape.erase(shape.begin() + 1);
    }
  }

  void add_lfm2() {
    if (settings_.flag("conv_bias", false)) fail("GGUF cannot express this model's setting conv_bias");
    set("attention.head_count_kv", per_layer([&](int64_t layer) {
          return tensor_of(layer, "attn_k") != nullptr ? settings_.size("num_key_value_heads") : 0;
        }));
    drop_middle_axes(".shortconv.conv.");
  }

  void add_qwen3_5() {
    const models::ValueHeads heads(settings_, /*tiled=*/true);
    set("ssm.inner_size", heads.count * heads.size);
    set("rope.dimension_sections", {11, 11, 10, 0});  // For images. A text's three positions are equal.
    const json attends = per_layer([&](int64_t layer) { return tensor_of(layer, "attn_q") != nullptr; });
    int64_t interval = 1;
    while (interval <= std::ssize(attends) && attends[interval - 1] == false) ++interval;
    if (attends != per_layer([&](int64_t layer) { return (layer + 1) % interval == 0; }))
      fail("GGUF cannot express this model's setting layer_types");
    set("full_attention_interval", interval);
    drop_middle_axes(".ssm_conv1d.");
    const auto reorder_all = [&](const std::vector<std::string_view>& roles, const nn::RowOrder& order, bool columns) {
      for (const std::string_view role : roles) {
        for (auto& [name, tensor] : gguf_.tensors) {
          if (name.ends_with(role)) reorder(name, tensor, order, columns);
        }
      }
    };
    reorder_all({".attn_qkv.weight", ".ssm_conv1d.weight"}, heads.order(settings_, heads.size, heads.keys_width()),
                false);
    reorder_all({".attn_gate.weight"}, heads.order(settings_, heads.size), false);
    reorder_all({".ssm_a", ".ssm_dt.bias", ".ssm_alpha.weight", ".ssm_beta.weight"}, heads.order(settings_, 1), false);
    reorder_all({".ssm_out.weight"}, heads.order(settings_, heads.size), true);
  }

  /// Reads the keys back, and compares what GGUF only implies with the folder's settings.
  void refuse_lost_settings() const {
    Checkpoint read_back = gguf_;
    formats::translate_gguf(read_back);
    const json& kept = read_back.config;
    const auto require = [](bool same, std::string_view name) {
      if (!same) fail("GGUF cannot express this model's setting {}", name);
    };
    for (const char* name : {"query_pre_attn_scalar", "attn_logit_softcapping", "final_logit_softcapping"})
      require(member(config_, name) == member(kept, name), name);
    require(!kept.contains("num_experts") || !kept.contains("norm_topk_prob") ||
                (member(config_, "norm_topk_prob") == true && names_with(gguf_, ".ffn_gate.").empty()),
            "norm_topk_prob, or its layers without experts");
    const json implied = {{"hidden_act", "silu"},
                          {"hidden_activation", "gelu_pytorch_tanh"},
                          {"activation_function", "gelu_new"},
                          {"scale_attn_weights", true},
                          {"scale_attn_by_inverse_layer_idx", false},
                          {"use_sliding_window", false},
                          {"use_bidirectional_attention", false},
                          {"no_rope_layer_interval", 4}};
    for (const auto& [name, value] : implied.items()) {
      const bool unread = (name == "hidden_act" && !kept.contains(name)) ||
                          (name == "use_bidirectional_attention" && member(config_, name) == "vision");
      require(unread || member(config_, name).is_null() || config_[name] == value, name);
    }
    int64_t layer = 0;
    for (const json& rotates : member(config_, "no_rope_layers"))
      require(rotates == (++layer % 4 != 0 ? 1 : 0), "no_rope_layers");
    const int64_t period = kept.value("sliding_window_pattern", 1);
    layer = 0;
    for (const json& kind : member(config_, "layer_types"))
      require((kind == "full_attention") == (++layer % period == 0) || !kept.contains("sliding_window_pattern"),
              "layer_types");
  }

  const json& config_;
  nn::Settings settings_;
  Checkpoint gguf_;
};

}  // namespace

void export_gguf(const std::filesystem::path& source, const formats::QuantizationMix& mix,
                 const std::filesystem::path& target) {
  Checkpoint model = formats::open_checkpoint(source);
  const std::string type = model.config.at("model_type");
  models::check_architecture(type);
  if (model.folder.empty())
    return formats::write_gguf(formats::read_gguf(source), formats::read_stored_gguf_keys(source), mix, target);
  if (formats::is_encoder_decoder(type))
    fail("weft writes no GGUF for a {} model; load it with --quantize instead", type);
  if (formats::is_encoder(type)) fail("weft quantises embedding models from GGUF files, not from folders");
  if (formats::is_rwkv(model)) {
    const Checkpoint gguf = rwkv_as_gguf(model);
    return formats::write_gguf(gguf, formats::stored_keys(gguf.gguf_metadata), mix, target);
  }
  state_implied_settings(model.config);
  replace_log_rates(model);
  const Conversion conversion(model);
  formats::write_gguf(conversion.result(), formats::stored_keys(conversion.result().gguf_metadata), mix, target);
}

}  // namespace weft::api
