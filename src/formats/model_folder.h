// A model as `transformers` saves it: config.json beside safetensors files.
#pragma once

#include <set>

#include "formats/checkpoint.h"

namespace weft::formats {

inline constexpr char kConfigFile[] = "config.json";
inline constexpr char kGenerationConfigFile[] = "generation_config.json";
inline constexpr char kWeightsFile[] = "model.safetensors";
inline constexpr char kShardIndexFile[] = "model.safetensors.index.json";

/// Reads the model in `folder`. If `weights_file` is given and is not one of the index's shards, the tensors come
/// from that file alone.
[[nodiscard]] Checkpoint read_model_folder(const std::filesystem::path& folder, const std::string& weights_file = {});

/// The folder's config.json, whose "model_type" is then a string, with RoPE and window settings in one form.
[[nodiscard]] nlohmann::json read_config(const std::filesystem::path& folder);

/// The files that the folder's shard index names. None of them leads out of the folder.
[[nodiscard]] std::set<std::string> read_shard_index(const std::filesystem::path& folder);

}  // namespace weft::formats
