#include "formats/quantization_mix.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/encoding.h"
#include "base/fail.h"
#include "formats/letter_case.h"

namespace weft::formats {
namespace {

constexpr QuantizationMix kMixes[] = {
    {"q4_0", "q4_0", 2},    {"q4_1", "q4_1", 3},    {"q5_0", "q5_0", 8},    {"q5_1", "q5_1", 9},
    {"q8_0", "q8_0", 7},    {"q4_k_s", "q4_k", 14}, {"q4_k_m", "q4_k", 15}, {"q4_k", "q4_k", 15},
    {"q5_k_s", "q5_k", 16}, {"q5_k_m", "q5_k", 17}, {"q5_k", "q5_k", 17},   {"q6_k", "q6_k", 18},
    {"f16", "f16", 1},      {"bf16", "bf16", 32},
};
constexpr uint32_t kQ4KSmall = 14, kQ4KMedium = 15, kQ5KMedium = 17;

/// The number in "blk.N.…", or -1.
int64_t layer_of(std::string_view tensor) {
  int32_t layer = -1;
  if (tensor.starts_with("blk.")) std::from_chars(&tensor[3] + 1, tensor.data() + tensor.size(), layer);
  return layer;
}

/// The outer eighths of the layers, and every third between.
bool is_sensitive(int64_t layer, int64_t layers) {
  return layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
}

bool makes_values(std::string_view tensor) {
  return tensor.ends_with(".attn_v.weight") || tensor.ends_with(".attn_qkv.weight");
}

/// Routers, convolutions and small tables.
bool stays_exact(std::string_view tensor) {
  constexpr std::string_view kRoles[] = {"position_embd",   "token_types",      ".ffn_gate_inp",
                                         ".ssm_conv1d",     ".shortconv.conv",  "_mix_lerp_",
                                         ".time_mix_first", ".time_mix_decay.", ".time_mix_r_k"};
  return std::ranges::any_of(kRoles, [&](std::string_view role) { return tensor.find(role) != std::string::npos; });
}

std::string_view wanted_format(const QuantizationMix& mix, const std::string& tensor, const Checkpoint& model) {
  const bool makes_logits = tensor == (model.tensors.contains("output.weight") ? "output.weight" : "token_embd.weight");
  const bool like_embedding =
      makes_logits || (tensor == "per_layer_token_embd.weight" && !model.tensors.contains("output.weight"));
  if (like_embedding && weight_format(mix.format).quantized() && mix.format != "q8_0") return "q6_k";

  const bool values = makes_values(tensor);
  if (!values && tensor.find(".ffn_down") == std::string::npos) return mix.format;
  // Layers that make no values are not counted among those that do.
  std::set<int64_t> counted;
  for (const auto& [name, other] : model.tensors) {
    if (values ? makes_values(name) : layer_of(name) >= 0) counted.insert(layer_of(name));
  }
  const int64_t layers = std::ssize(counted), layer = std::distance(counted.begin(), counted.find(layer_of(tensor)));
  if ((mix.file_type == kQ4KMedium || mix.file_type == kQ5KMedium) && is_sensitive(layer, layers)) return "q6_k";
  if (mix.file_type == kQ4KSmall && layer < (values ? 4 : layers / 8)) return "q5_k";
  return mix.format;
}

}  // namespace

const WeightFormat& QuantizationMix::format_of(const std::string& tensor, const Checkpoint& model) const {
  const StoredTensor& stored = model.tensors.at(tensor);
  if (stored.shape.size() == 1 || stays_exact(tensor)) return weight_format("f32");
  if (tensor == "per_layer_model_proj.weight" && weight_format(format).quantized()) return *stored.format;
  const bool low_rank = tensor.ends_with("1.weight") || tensor.ends_with("2.weight");
  if (low_rank && tensor.find(".time_mix_") != std::string::npos) return *stored.format;
  if (stored.shape.empty() || !tensor.ends_with(".weight")) return *stored.format;
  const WeightFormat* fitting =
      format_for_rows(weight_format(wanted_format(*this, tensor, model)), stored.row_major_shape().back());
  return fitting != nullptr ? *fitting : *stored.format;
}

const QuantizationMix& quantization_mix(std::string_view name) {
  std::vector<std::string_view> known;
  for (const QuantizationMix& mix : kMixes) {
    if (mix.name == lower_case(name)) return mix;
    known.push_back(mix.name);
  }
  fail("weft cannot write GGUF as '{}'; it can as {}", name, fmt::join(known, ", "));
}

}  // namespace weft::formats
