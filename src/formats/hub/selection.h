// Which of a repository's files make up a model. The same rules serve the hub's listing and a cached snapshot.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace weft::formats::hub {

using FileNames = std::set<std::string>;

inline constexpr char kTokenizerConfigFile[] = "tokenizer_config.json";

/// Whether there is a config.json beside weights.
[[nodiscard]] bool has_model_folder(const FileNames& names);

/// The preferred file of a folder's weights, or the index of their shards. Empty if there is neither.
[[nodiscard]] std::string weights_or_index(const FileNames& names);

/// The files with the weights. Their index, if they have one, must be in `folder`.
[[nodiscard]] std::vector<std::string> weight_files(const FileNames& names, const std::filesystem::path& folder);

[[nodiscard]] bool has_vocabulary(const FileNames& names);

/// Those among `names` that hold a model folder's tokenizer, chat template, and generation or pooling settings.
[[nodiscard]] std::vector<std::string> text_files(const FileNames& names, std::string_view model_type);

/// The names that a model folder's files may have, but for shards.
[[nodiscard]] std::vector<std::string> folder_files();

/// A GGUF file with its other shards, if it has any.
[[nodiscard]] std::vector<std::string> shards_of(const std::string& name);

/// The GGUF files that are models, a split one by its first shard.
[[nodiscard]] std::vector<std::string> gguf_models(const FileNames& names);

/// The GGUF model that has `tag` in its name, as all its shards, listed or not. With no tag, the best common
/// quantisation. Empty if there is none.
[[nodiscard]] std::vector<std::string> choose_gguf(const FileNames& names, std::string_view tag);

/// The same, but if there is none it throws Error, with the choices.
[[nodiscard]] std::vector<std::string> require_gguf(const FileNames& names, std::string_view tag);

}  // namespace weft::formats::hub
