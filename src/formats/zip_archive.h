#pragma once

#include <map>
#include <string>

#include "formats/file_bytes.h"

namespace weft::formats {

/// The files of an uncompressed zip archive, as parts of it. Throws Error for a broken or a compressed one.
[[nodiscard]] std::map<std::string, FileBytes> zip_entries(FileBytes archive);

}  // namespace weft::formats
