// A model's files as named tensors and settings, the same whatever file format they came from.
#pragma once

#include <weft/weight_format.h>

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

namespace weft::formats {

struct StoredTensor {
  std::vector<int64_t> shape;  ///< As stored, outermost dimension first.
  const WeightFormat* format = nullptr;
  std::span<const std::byte> bytes;  ///< In the mapped file, so perhaps unaligned.
  bool transposed = false;           ///< A linear layer's matrix stored as [in, out], as GPT-2's are in safetensors.
};

struct Checkpoint {
  /// Settings under the names of Hugging Face's config.json, "model_type" included. RoPE settings are always
  /// "rope_theta" and "rope_scaling"; "rope_interleaved" is true where Q and K rows pair neighbours (Llama GGUF).
  nlohmann::json config;

  /// The contents of generation_config.json. An empty object where there is none.
  nlohmann::json generation_config = nlohmann::json::object();

  /// Tensors under Hugging Face's names, less a leading "model." or "transformer.". GGUF's RoPE factors are
  /// "rope_freqs.weight".
  std::map<std::string, StoredTensor> tensors;

  /// The folder with the tokenizer's files. Empty for GGUF.
  std::filesystem::path folder;

  /// GGUF's own keys and values, the tokenizer's among them. Null for a folder.
  nlohmann::json gguf_metadata;

  /// Keeps the tensors' bytes mapped.
  std::vector<std::shared_ptr<const void>> mappings;
};

/// Opens a GGUF file (any shard of a split one) or a Hugging Face folder. Throws Error, naming the file and the cause.
[[nodiscard]] Checkpoint open_checkpoint(const std::filesystem::path& path);

}  // namespace weft::formats
