#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "formats/file_bytes.h"

namespace weft::formats {

/// A whole file, which can be read for as long as a copy of `mapping` lives.
struct MappedFile {
  FileBytes bytes;
  std::shared_ptr<const void> mapping;

  /// All of it, which is for small files, or its start.
  [[nodiscard]] std::string_view text(uint64_t most = UINT64_MAX) const { return bytes.text(0, most); }
};

/// Throws Error if the file is missing, unreadable or not a regular file.
[[nodiscard]] MappedFile map_file(const std::filesystem::path& path);

}  // namespace weft::formats
