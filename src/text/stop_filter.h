#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::text {

/// Passes a stream of text on, up to the first stop string to be completed, wherever the stream is cut into pieces.
class StopFilter {
 public:
  /// Throws Error for an empty stop string.
  explicit StopFilter(std::vector<std::string> stops);

  /// The text now known to come before any stop string.
  [[nodiscard]] std::string push(std::string_view piece);

  /// The text held back because a stop string might have started in it.
  [[nodiscard]] std::string finish();

  [[nodiscard]] bool stopped() const { return stopped_; }

 private:
  std::vector<std::string> stops_;
  std::string held_;
  bool stopped_ = false;
};

}  // namespace weft::text
