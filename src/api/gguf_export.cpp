// What GGUF wants of a Hugging Face folder beyond other names: Llama's paired rows, Gemma's gains with their 1, and
// RoPE's factors as tensors.
#include "api/gguf_export.h"

#include "base/encoding.h"
#include "formats/file_checks.h"
#include "formats/gguf.h"
#include "formats/gguf_architectures.h"
#include "formats/gguf_writer.h"
#include "formats/json_text.h"
#include "formats/sentence_settings.h"
#include "models/language_model.h"
#include "nn/rope.h"
#include "text/gguf_vocabulary.h"

namespace weft::api {
namespace {

using formats::Checkpoint;
using formats::member;
using formats::StoredTensor;
using nlohmann::json;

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

class Conversion {
 public:
  explicit Conversion(const Checkpoint& folder)
      : config_(folder.config), settings_(config_), gguf_(formats::with_gguf_names(folder)) {
    if (config_["model_type"] != "gpt2") {
      add_rope();
      if (gguf_.config["rope_interleaved"] == true) pair_rows();
      if (settings_.text("model_type").starts_with("gemma")) add_one_to_gains();
    }
    refuse_lost_settings();
    gguf_.gguf_metadata.update(text::gguf_tokenizer_keys(folder, gguf_.tensors.at("token_embd.weight").shape[0]));
  }

  [[nodiscard]] const Checkpoint& result() const { return gguf_; }

 private:
  void set(std::string_view key, json value) {
    const std::string architecture = gguf_.gguf_metadata["general.architecture"];
    gguf_.gguf_metadata[fmt::format("{}.{}", architecture, key)] = std::move(value);
  }

  void set_vector(const std::string& name, std::vector<float> values) {
    const auto kept = std::make_shared<std::vector<float>>(std::move(values));
    gguf_.tensors[name] = {{std::ssize(*kept)}, &weight_format("f32"), std::as_bytes(std::span(*kept))};
    gguf_.mappings.push_back(kept);
  }

  void add_rope() {
    const int64_t dim = settings_.size("head_dim"), rotated = nn::rotated_size(settings_, dim);
    set("attention.value_length", dim);
    set("rope.dimension_count", rotated);
    const nn::Settings scaling = settings_.group("rope_scaling");
    const std::string kind = scaling.text("rope_type", "default");
    const std::vector<float> divisors = nn::scaling_divisors(settings_, rotated);
    if (kind == "llama3") set_vector("rope_freqs.weight", divisors);
    if (kind == "longrope") {
      set_vector("rope_factors_long.weight", scaling.numbers("long_factor", rotated / 2));
      set_vector("rope_factors_short.weight", scaling.numbers("short_factor", rotated / 2));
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
      const nn::RowOrder order = nn::paired_rows(tensor.shape[0] / dim, dim, dim);
      if (tensor.shape.size() == 1) {
        const std::vector<float> bias = floats_of(tensor);
        std::vector<float> ordered(order.size());
        std::ranges::transform(order, ordered.begin(), [&](int64_t row) { return bias[row]; });
        set_vector(name, std::move(ordered));
        continue;
      }
      tensor.read_row = [stored = tensor, order](int64_t row, std::vector<std::byte>& out) {
        std::vector<std::byte> scratch;
        const auto bytes = stored.row(order.at(row), scratch);
        out.assign(bytes.begin(), bytes.end());
      };
    }
  }

  void add_one_to_gains() {
    for (const auto& [name, tensor] : gguf_.tensors) {
      if (!name.ends_with("norm.weight") || tensor.shape.size() != 1) continue;
      std::vector<float> gains = floats_of(tensor);
      for (float& gain : gains) gain += 1;
      set_vector(name, std::move(gains));
    }
  }

  static std::vector<float> floats_of(const StoredTensor& vector) {
    std::vector<float> values(vector.shape[0]);
    std::vector<std::byte> scratch;
    widen(*vector.format, vector.row(0, scratch), values);
    return values;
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
    const json implied = {{"hidden_act", "silu"},
                          {"hidden_activation", "gelu_pytorch_tanh"},
                          {"activation_function", "gelu_new"},
                          {"scale_attn_weights", true},
                          {"scale_attn_by_inverse_layer_idx", false},
                          {"use_sliding_window", false},
                          {"use_bidirectional_attention", false},
                          {"no_rope_layer_interval", 4}};
    for (const auto& [name, value] : implied.items()) {
      const bool unread = name == "hidden_act" && kept.contains("norms_include_one");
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
  if (formats::is_encoder(type)) fail("weft quantises embedding models from GGUF files, not from folders");
  state_implied_settings(model.config);
  const Conversion conversion(model);
  formats::write_gguf(conversion.result(), formats::stored_keys(conversion.result().gguf_metadata), mix, target);
}

}  // namespace weft::api
