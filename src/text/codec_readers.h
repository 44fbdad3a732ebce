// One reader per file format. Each gives the stop tokens that the tokenizer's own files name.
#pragma once

#include <filesystem>

#include "text/codec.h"

namespace weft::text {

[[nodiscard]] Codec read_gguf_codec(const nlohmann::json& metadata);

/// `config` is the model's config.json.
[[nodiscard]] Codec read_folder_codec(const std::filesystem::path& folder, const nlohmann::json& config);

}  // namespace weft::text
