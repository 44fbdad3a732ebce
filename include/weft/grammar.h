#pragma once

#include <cstdint>
#include <string>

namespace weft {

/// The form that a reply must take. A reply that ends with FinishReason::kLength may be only the start of one.
struct Grammar {
  enum class Kind : uint8_t {
    kJsonSchema,
    kRegex,  ///< In Rust's syntax. It must match the whole reply.
    kLark,   ///< In llguidance's dialect.
  };

  Kind kind = Kind::kJsonSchema;
  std::string source;  ///< At most 256 KiB.
};

}  // namespace weft
