#pragma once

#include "formats/checkpoint.h"
#include "fuzzer.h"

namespace weft::fuzz {

/// From now on every file has these bytes. They stay on the heap, where ASan sees a read past their end.
void set_file(std::string_view bytes);

/// Reads the first and the last row of each tensor, as the loader would.
void read_rows(const formats::Checkpoint& checkpoint);

/// Reads the file as a bare RWKV model, if it is one.
void read_as_rwkv(const std::filesystem::path& name);

}  // namespace weft::fuzz
