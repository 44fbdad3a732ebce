#pragma once

#include <functional>
#include <string>

namespace weft::cli {

/// A file of kernel times for chrome://tracing and Perfetto. Each record() replaces it whole.
class ChromeTrace {
 public:
  /// With an empty path there is no file and nothing is timed. Throws Error if the file cannot be written.
  explicit ChromeTrace(std::string path);

  /// Runs `work`, and adds its kernels after those already recorded.
  void record(const std::string& category, const std::function<void()>& work);

  [[nodiscard]] bool enabled() const { return !path_.empty(); }

 private:
  std::string path_, events_;
  double end_us_ = 0;
};

}  // namespace weft::cli
