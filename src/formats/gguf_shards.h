// The names of a split GGUF's files: STEM-00001-of-00003.gguf.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::formats {

struct ShardNames {
  std::string stem;
  std::vector<std::string> files;  ///< In order.
};

/// The whole set, given the name of any one shard. Empty for a name of another form.
[[nodiscard]] std::optional<ShardNames> gguf_shard_names(std::string_view file);

}  // namespace weft::formats
