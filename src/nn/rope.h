// Rotary position embedding.
#pragma once

#include "nn/loader.h"

namespace weft::nn {

/// Rotates neighbouring pairs, so that a matmul's store slot holds both halves of each.
class Rope {
 public:
  /// Throws Error for a kind of scaling that it does not know.
  Rope(const Loader& loader, int64_t dim);

  /// x is [rows, heads, dim], and positions is [rows].
  Array operator()(const Array& x, const Array& positions) const;

  /// The order of a query or key projection's rows that makes neighbours of each pair. Their dot products keep.
  [[nodiscard]] RowOrder row_order(int64_t heads) const;

 private:
  int64_t dim_;
  bool interleaved_;
  double gain_ = 1;
  Array turns_;  // For each position, in units of 2^-32, and negated for the first of a pair.
};

}  // namespace weft::nn
