#pragma once

#include <algorithm>
#include <random>
#include <vector>

namespace weft::testing {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(engine_); }

  template <class T>
  const T& one_of(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  std::vector<float> normal(int64_t count, float deviation = 1) {
    std::vector<float> values(count);
    std::normal_distribution<float> distribution(0, deviation);
    std::ranges::generate(values, [&] { return distribution(engine_); });
    return values;
  }

  template <class T>
  void shuffle(std::vector<T>& values) {
    std::ranges::shuffle(values, engine_);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace weft::testing
