// One reader per file format. Each gives the stop tokens that the tokenizer's own files name.
#pragma once

#include <filesystem>

#include "text/codec.h"

namespace weft::text {

enum class GgufTokenType : int32_t {
  kNormal = 1,
  kUnknown,
  kControl,
  kUserDefined,
  kUnused,  ///< Padding up to the embedding's size, which has no text.
  kByte,
};

[[nodiscard]] Codec read_gguf_codec(const nlohmann::json& metadata);

/// `config` is the model's config.json.
[[nodiscard]] Codec read_folder_codec(const std::filesystem::path& folder, const nlohmann::json& config);

}  // namespace weft::text
