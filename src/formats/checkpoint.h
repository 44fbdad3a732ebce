// A model's files as named tensors and settings, the same whatever file format they came from.
#pragma once

#include <weft/weight_format.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "formats/file_bytes.h"

namespace weft::formats {

struct StoredTensor {
  std::vector<int64_t> shape;  ///< As stored, outermost dimension first.
  const WeightFormat* format = nullptr;
  FileBytes bytes;          ///< In the mapped file, so perhaps unaligned.
  bool transposed = false;  ///< A linear layer's matrix stored as [in, out], as GPT-2's are in safetensors.
  /// Set where `bytes` are not in the format's layout. Writes a row that is, and may be called from several threads.
  std::function<void(int64_t row, std::vector<std::byte>& out)> read_row;

  /// The shape with any transposition undone.
  [[nodiscard]] std::vector<int64_t> row_major_shape() const {
    return transposed ? std::vector(shape.rbegin(), shape.rend()) : shape;
  }

  /// A row in the format's layout, in `scratch` if need be. The rows of a transposed matrix are its stored columns.
  [[nodiscard]] std::span<const std::byte> row(int64_t index, std::vector<std::byte>& scratch) const;
};

/// The format of unsigned bytes that a file's reader leaves for unpack_bitsandbytes().
inline constexpr WeightFormat kRawBytes{"u8", WeightFormat::kNotInGguf, 1, 1};

struct Checkpoint {
  /// Settings under the names of Hugging Face's config.json, "model_type" included. RoPE settings are always
  /// "rope_theta" and "rope_scaling"; "rope_interleaved" is true where Q and K rows pair neighbours (Llama GGUF), and
  /// "norms_include_one" where Gemma's gains have had their 1 added (GGUF).
  nlohmann::json config;

  /// The contents of generation_config.json. An empty object where there is none.
  nlohmann::json generation_config = nlohmann::json::object();

  /// Tensors under Hugging Face's names, less a leading "model." or "transformer.". GGUF's RoPE factors keep
  /// their own names, such as "rope_freqs.weight".
  std::map<std::string, StoredTensor> tensors;

  /// The folder with the tokenizer's files. Empty for GGUF.
  std::filesystem::path folder;

  /// GGUF's own keys and values, the tokenizer's among them. Null for a folder.
  nlohmann::json gguf_metadata;

  /// Keeps the tensors' bytes mapped.
  std::vector<std::shared_ptr<const void>> mappings;
};

/// Whether there is an lm_head with bytes of its own. A PyTorch file lists a tied one too, as a view of the embedding.
[[nodiscard]] bool has_own_head(const Checkpoint& checkpoint);

/// Opens a GGUF file (any shard of a split one) or a Hugging Face folder. Throws Error, naming the file and the cause.
[[nodiscard]] Checkpoint open_checkpoint(const std::filesystem::path& path);

}  // namespace weft::formats
