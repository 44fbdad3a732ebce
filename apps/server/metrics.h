// Counts for Prometheus. Any thread may use them.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace weft::server {

struct Usage {
  int64_t prompt = 0, cached = 0, completion = 0, reasoning = 0;  ///< In tokens.
  std::optional<std::chrono::steady_clock::time_point> first_token;
};

/// One sample in Prometheus's text format, after its description. `type` is "counter" or "gauge".
[[nodiscard]] std::string metric(std::string_view name, std::string_view type, std::string_view help, int64_t value);

class Metrics {
 public:
  /// Only requests that did the model's work count in the histograms.
  void record(std::string_view route, int status, const Usage& usage, std::chrono::steady_clock::time_point start);

  [[nodiscard]] std::string text() const;

 private:
  struct Histogram {
    static constexpr std::array kBounds{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0};

    void add(std::chrono::duration<double> time);
    [[nodiscard]] std::string text(std::string_view name, std::string_view help) const;

    std::array<int64_t, kBounds.size()> within{};
    int64_t count = 0;
    double sum = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, int64_t> requests_;
  Usage tokens_;
  Histogram first_token_, duration_;
};

}  // namespace weft::server
