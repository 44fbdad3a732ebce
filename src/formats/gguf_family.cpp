#include "formats/gguf_family.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "formats/json_text.h"

namespace weft::formats::gguf {

using nlohmann::json;

const json& architecture_value(const Checkpoint& checkpoint, std::string_view key) {
  const auto& name = checkpoint.gguf_metadata.at("general.architecture").get_ref<const std::string&>();
  return member(checkpoint.gguf_metadata, fmt::format("{}.{}", name, key));
}

void copy_settings(json& config, const Checkpoint& checkpoint, const std::vector<Setting>& settings) {
  for (const Setting& setting : settings) {
    json value = architecture_value(checkpoint, setting.gguf);
    if (setting.kind == Kind::kPerLayer && value.is_array()) {
      const std::vector<int64_t> counts = per_layer(checkpoint, setting.gguf);
      const auto first = std::ranges::find_if(counts, [](int64_t count) { return count > 0; });
      value = first == counts.end() ? 0 : *first;
    }
    if (!setting.required && (value.is_null() || value == 0)) continue;
    if (value.is_null()) fail("the setting {} is missing", setting.gguf);
    const bool count = setting.kind != Kind::kReal;
    const double number = (count ? value.is_number_integer() : value.is_number()) ? value.get<double>() : 0;
    if (!std::isfinite(number) || number <= 0 || (count && number > INT32_MAX)) {
      fail("the setting {} is not a positive {}", setting.gguf, count ? "32-bit integer" : "number");
    }
    config[setting.config] = value;
  }
}

std::vector<int64_t> per_layer(const Checkpoint& checkpoint, std::string_view key) {
  const json &value = architecture_value(checkpoint, key), &layers = architecture_value(checkpoint, "block_count");
  if (!layers.is_number_integer() || layers < 1 || layers > checkpoint.tensors.size())
    fail("the setting block_count does not fit the file's tensors");
  if (value.is_array() && value.size() != layers) fail("the setting {} does not have an entry for each layer", key);
  std::vector<int64_t> counts(layers.get<size_t>());
  for (size_t layer = 0; layer < counts.size(); ++layer) {
    const json& entry = value.is_array() ? value[layer] : value;
    if (!entry.is_boolean() && !(entry.is_number_integer() && entry >= 0 && entry <= INT32_MAX))
      fail("the setting {} is missing, or is not made of whole numbers", key);
    counts[layer] = entry.get<int32_t>();
  }
  return counts;
}

const std::vector<Setting>& scaling_settings() {
  static const std::vector<Setting> kScalingSettings = {
      {"rope.scaling.factor", "factor", Kind::kReal, false},
      {"rope.scaling.original_context_length", "original_max_position_embeddings", Kind::kCount, false},
      {"rope.scaling.yarn_attn_factor", "attention_factor", Kind::kReal, false},
      {"rope.scaling.yarn_beta_fast", "beta_fast", Kind::kReal, false},
      {"rope.scaling.yarn_beta_slow", "beta_slow", Kind::kReal, false},
  };
  return kScalingSettings;
}

}  // namespace weft::formats::gguf
