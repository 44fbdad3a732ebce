// The GGUF container, versions 2 and 3.
#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

enum class GgufValueType : uint32_t {
  kU8,
  kI8,
  kU16,
  kI16,
  kU32,
  kI32,
  kF32,
  kBool,
  kString,
  kArray,
  kU64,
  kI64,
  kF64
};

/// Reads a GGUF file, with its sibling shards if it is split. Tensors keep GGUF's names, and `config` stays null.
[[nodiscard]] Checkpoint read_gguf(const std::filesystem::path& path);

/// The keys of a model, split or not, each as the file stores it: the name, the type and the value.
[[nodiscard]] std::map<std::string, std::string> read_stored_gguf_keys(const std::filesystem::path& path);

[[nodiscard]] bool starts_as_gguf(const std::filesystem::path& path);

}  // namespace weft::formats
