// Symbolic element positions. Simplifying them is what lets views cost nothing, and proves that loads are aligned.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::graph {

/// A constant plus a sum of multiples of unsigned atoms, each with a known largest value.
class Index {
 public:
  Index(int64_t constant = 0) : constant_(constant) {}

  /// An unsigned expression, in the syntax that WGSL and C share, whose value is below `count`.
  static Index variable(std::string text, int64_t count);

  Index operator+(const Index& other) const;
  Index operator-(const Index& other) const { return *this + other * -1; }
  Index operator*(int64_t factor) const;
  /// These take a value that is never negative, and a positive divisor.
  Index operator/(int64_t divisor) const;
  Index operator%(int64_t divisor) const;
  /// The nearest value from `low` up to, and not including, `high`. Keeps alignment to 4 where the bounds have it.
  [[nodiscard]] Index clamped(int64_t low, int64_t high) const;

  [[nodiscard]] int64_t lowest() const;
  [[nodiscard]] int64_t highest() const;
  [[nodiscard]] std::optional<int64_t> constant() const;
  [[nodiscard]] std::string text() const;

 private:
  struct Term {
    std::string atom;
    int64_t highest;
    int64_t factor;
  };

  /// Splits the value into `divisor * first + second`, where `second` keeps the terms that do not divide.
  [[nodiscard]] std::pair<Index, Index> split(int64_t divisor) const;
  /// The largest proper factor of `divisor` by which the value divides with no new atom, or 1.
  [[nodiscard]] int64_t exact_factor(int64_t divisor) const;

  std::vector<Term> terms_;  // Sorted by atom.
  int64_t constant_;
};

}  // namespace weft::graph
