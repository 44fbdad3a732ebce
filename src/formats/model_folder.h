// A model as `transformers` saves it: config.json beside safetensors or PyTorch files.
#pragma once

#include <set>

#include "formats/checkpoint.h"

namespace weft::formats {

inline constexpr char kConfigFile[] = "config.json";
inline constexpr char kGenerationConfigFile[] = "generation_config.json";

/// The names of the weights as one file, and of the index of their shards.
struct WeightFiles {
  const char *whole, *index;
};

/// In order of preference.
inline constexpr WeightFiles kWeightFiles[] = {{"model.safetensors", "model.safetensors.index.json"},
                                               {"pytorch_model.bin", "pytorch_model.bin.index.json"}};

/// Whether the name is that of a safetensors or a PyTorch file.
[[nodiscard]] bool is_weights_file(const std::filesystem::path& path);

/// The tensors of such a file, under their stored names.
[[nodiscard]] Checkpoint read_weights_file(const std::filesystem::path& path);

/// Copies a strided tensor's rows into bytes that the checkpoint keeps, so that it can be read by columns.
void make_contiguous(StoredTensor& tensor, Checkpoint& checkpoint);

/// A tensor's name less the modules that only wrap the network, such as "model.".
[[nodiscard]] std::string without_wrapper_prefix(std::string_view name);

/// Reads the model in `folder`. If `weights_file` is given and is not one of the index's shards, the tensors come
/// from that file alone.
[[nodiscard]] Checkpoint read_model_folder(const std::filesystem::path& folder, const std::string& weights_file = {});

/// The folder's config.json, whose "model_type" is then a string, with RoPE and window settings in one form.
[[nodiscard]] nlohmann::json read_config(const std::filesystem::path& folder);

/// The files that a shard index names. None of them leads out of its folder.
[[nodiscard]] std::set<std::string> read_shard_index(const std::filesystem::path& file);

}  // namespace weft::formats
