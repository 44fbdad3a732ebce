// Checks that the readers of all file formats share.
#pragma once

#include <weft/weight_format.h>

#include <filesystem>
#include <span>
#include <string_view>

#include "base/fail.h"
#include "formats/mapped_file.h"

namespace weft::formats {

[[nodiscard]] bool is_web_page(std::string_view content);

/// Throws Error for what a failed download leaves behind: an empty file, a git-lfs pointer or a web page.
void refuse_placeholder(std::string_view content);

/// Whether a name taken from a file or a server is a relative path that stays inside its folder on every platform.
[[nodiscard]] bool stays_inside_folder(std::string_view name);

/// The format for one of safetensors' names of a type. Null for a buffer that is not a weight. Throws Error.
[[nodiscard]] const WeightFormat* format_of_dtype(std::string_view tensor, std::string_view dtype);

/// The bytes that a tensor takes. Throws Error if its shape is negative, absurdly large or not whole blocks.
[[nodiscard]] uint64_t stored_size(std::string_view tensor, std::span<const int64_t> shape, const WeightFormat& format);

/// A tensor's `size` bytes at `offset` in `data`. Throws Error if the file ends before they do.
[[nodiscard]] FileBytes tensor_bytes(std::string_view tensor, FileBytes data, uint64_t offset, uint64_t size);

/// Returns `work()`, putting the path in front of any Error from it.
auto blaming(const std::filesystem::path& path, const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

/// Maps a file and returns `parse(mapped file)`. Errors name the file.
auto parse_file(const std::filesystem::path& path, const auto& parse) {
  const MappedFile file = map_file(path);
  return blaming(path, [&] {
    refuse_placeholder(file.text(4096));
    return parse(file);
  });
}

}  // namespace weft::formats
