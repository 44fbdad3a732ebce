// Model names to local paths, through the standard Hugging Face cache.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

namespace weft::formats {

/// Told how many bytes of a file are on disk. A file's last call has `done == total`. It may throw to cancel.
using DownloadProgress = std::function<void(std::string_view file, uint64_t done, uint64_t total)>;

/// Given config.json's "model_type" before any weights are downloaded. It throws to refuse the model.
using ModelTypeCheck = std::function<void(std::string_view model_type)>;

/// Returns a path for open_checkpoint(). `name` is a local path, or else `owner/repo` or `owner/repo:Q4_K_M`, whose
/// files are downloaded unless they are all cached. Throws Error, naming the cause.
[[nodiscard]] std::filesystem::path resolve_model(std::string_view name, const DownloadProgress& progress = {},
                                                  const ModelTypeCheck& check_model_type = {});

/// One file of a repository on the hub, which is downloaded unless it is cached. Throws Error.
[[nodiscard]] std::filesystem::path resolve_hub_file(const std::string& repo, const std::string& file,
                                                     const DownloadProgress& progress = {});

}  // namespace weft::formats
