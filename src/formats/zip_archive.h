#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

namespace weft::formats {

/// The files of an uncompressed zip archive, as parts of it. Throws Error for a broken or a compressed one.
[[nodiscard]] std::map<std::string, std::span<const std::byte>> zip_entries(std::span<const std::byte> archive);

}  // namespace weft::formats
