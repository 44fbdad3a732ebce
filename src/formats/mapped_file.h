#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace weft::formats {

/// A whole file, read-only in memory for as long as a copy of `mapping` lives.
struct MappedFile {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> mapping;

  [[nodiscard]] std::string_view text() const { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
};

/// Throws Error if the file is missing, unreadable or not a regular file.
[[nodiscard]] MappedFile map_file(const std::filesystem::path& path);

}  // namespace weft::formats
