// How GGUF names the tensors and settings of a family of models. gguf_architectures.cpp translates by these tables.
#pragma once

#include "formats/checkpoint.h"

namespace weft::formats::gguf {

/// GGUF's tensor names to Hugging Face's: whole, or both without ".weight" or ".bias". "#" is the layer's number.
using TensorNames = std::map<std::string_view, std::string_view>;

enum class Kind : uint8_t {
  kCount,
  kReal,
  kPerLayer,  ///< A count, or a list of them, of which the setting is the first above 0.
};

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
  void (*finish)(nlohmann::json& config, const Checkpoint& checkpoint);  ///< Adds what no single key holds.
};

/// The value of a key that starts with the architecture's name, or null.
[[nodiscard]] const nlohmann::json& architecture_value(const Checkpoint& checkpoint, std::string_view key);

/// Copies positive numbers into `config`. An optional one that is absent or zero is left out.
void copy_settings(nlohmann::json& config, const Checkpoint& checkpoint, const std::vector<Setting>& settings);

/// A key's count or flag for each layer, whether it has one for all or a list.
[[nodiscard]] std::vector<int64_t> per_layer(const Checkpoint& checkpoint, std::string_view key);

/// The keys of "rope_scaling".
[[nodiscard]] const std::vector<Setting>& scaling_settings();

[[nodiscard]] const Family& llama();
[[nodiscard]] const Family& phi3();
[[nodiscard]] const Family& gemma();
[[nodiscard]] const Family& gemma4();
[[nodiscard]] const Family& qwen3_moe();
[[nodiscard]] const Family& qwen3_5();
[[nodiscard]] const Family& lfm2();
[[nodiscard]] const Family& gpt2();
[[nodiscard]] const Family& bert();

}  // namespace weft::formats::gguf
