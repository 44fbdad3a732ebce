#include "formats/gguf_shards.h"

#include <fmt/format.h>

#include <algorithm>

namespace weft::formats {

std::optional<ShardNames> gguf_shard_names(std::string_view file) {
  constexpr std::string_view kSuffix = "-#####-of-#####.gguf";
  if (file.size() < kSuffix.size()) return std::nullopt;
  const size_t stem_length = file.size() - kSuffix.size();
  const std::string_view suffix = file.substr(stem_length);
  const auto fits = [](char c, char pattern) { return pattern == '#' ? c >= '0' && c <= '9' : c == pattern; };
  if (!std::ranges::equal(suffix, kSuffix, fits)) return std::nullopt;
  const int count = std::stoi(std::string(suffix.substr(kSuffix.find("of-") + 3)));
  if (count == 0) return std::nullopt;

  ShardNames names{.stem = std::string(file.substr(0, stem_length))};
  for (int i = 1; i <= count; ++i) names.files.push_back(fmt::format("{}-{:05}-of-{:05}.gguf", names.stem, i, count));
  return names;
}

}  // namespace weft::formats
