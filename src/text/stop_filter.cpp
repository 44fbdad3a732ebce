#include "text/stop_filter.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "text/utf8.h"

namespace weft::text {
namespace {

// Where the stop string that ends first starts. Of those that end together, the longest counts.
std::optional<size_t> find_stop(std::string_view text, const std::vector<std::string>& stops) {
  std::pair first = {std::string::npos, std::string::npos};
  for (const std::string& stop : stops) {
    const size_t start = text.find(stop);
    if (start != std::string::npos) first = std::min(first, {start + stop.size(), start});
  }
  return first.second == std::string::npos ? std::nullopt : std::optional(first.second);
}

}  // namespace

StopFilter::StopFilter(std::vector<std::string> stops) : stops_(std::move(stops)) {
  for (std::string& stop : stops_) {
    if (stop.empty()) fail("a stop string is empty");
    stop = repair_utf8(stop);  // So that no match starts inside a character.
  }
}

std::string StopFilter::push(std::string_view piece) {
  if (stopped_) return {};
  std::string text = std::exchange(held_, {}).append(piece);
  if (const auto start = find_stop(text, stops_)) {
    stopped_ = true;
    return text.substr(0, *start);
  }
  size_t safe = 0;
  const auto may_start_here = [&](const std::string& stop) {
    return stop.starts_with(std::string_view(text).substr(safe));
  };
  while (safe < text.size() && std::ranges::none_of(stops_, may_start_here)) ++safe;
  held_ = text.substr(safe);
  return text.substr(0, safe);
}

std::string StopFilter::finish() { return std::exchange(held_, {}); }

}  // namespace weft::text
