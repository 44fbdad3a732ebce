// Rotary position embedding.
#pragma once

#include "nn/loader.h"

namespace weft::nn {

/// Rotates neighbouring pairs, so that a matmul's store slot holds both halves of each.
class Rope {
 public:
  /// As the model's settings say. Throws Error for a kind of scaling that it does not know.
  Rope(const Loader& loader, int64_t dim);

  /// Over the whole head, with no scaling.
  Rope(double base, int64_t dim);

  /// x is [rows, heads, dim], and positions is [rows].
  Array operator()(const Array& x, const Array& positions) const;

  /// The order of a query or key projection's rows, in a file with these settings, that makes neighbours of each pair.
  /// Their dot products keep. The rows start at `first`.
  [[nodiscard]] RowOrder row_order(const Settings& file, int64_t heads, int64_t first = 0) const;

  /// Undoes that order in heads [rows, heads, dim], for a file that keeps the halves of each pair apart.
  [[nodiscard]] Array unpaired(const Array& x) const;

 private:
  int64_t dim_, rotated_;
  std::optional<Array> gains_;
  Array turns_;  // For each position, in units of 2^-32, and negated for the first of a pair.
};

/// The most positions that the model's RoPE serves. Longrope has one set of frequencies for its original context and
/// another for longer ones, so it gives the original unless the user has asked for more.
[[nodiscard]] int64_t rope_context(const Loader& loader);

/// How many of a head's `dim` values turn.
[[nodiscard]] int64_t rotated_size(const Settings& settings, int64_t dim);

/// What the model's scaling divides each frequency by, longrope's lists aside.
[[nodiscard]] std::vector<float> scaling_divisors(const Settings& settings, int64_t rotated);

/// What the model's scaling multiplies the turned values by.
[[nodiscard]] double rope_gain(const Settings& settings);

/// Rope::row_order() for a file that keeps the halves of each pair apart.
[[nodiscard]] RowOrder paired_rows(int64_t heads, int64_t dim, int64_t rotated, int64_t first = 0);

}  // namespace weft::nn
