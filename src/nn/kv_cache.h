// The paged cache of keys and values, and the rows that a step brings to it.
#pragma once

#include <optional>

#include "array/program.h"

namespace weft::nn {

inline constexpr int64_t kPageTokens = graph::Attention::kPageTokens;

/// One step's tokens, as packed rows. They are data, so a compiled step serves any tokens at any positions.
struct Batch {
  Array tokens, positions;
  Array cache_slots;                 ///< Where each row's key and value go. A row that only pads has -1.
  Array page_tables;                 ///< [rows, pages], or [1, pages] if the rows are one sequence.
  std::optional<Array> output_rows;  ///< Those whose logits are wanted, if not all.
  int64_t expected_keys = 0;

  /// The rows of x whose logits are wanted.
  [[nodiscard]] Array outputs_of(const Array& x) const;
};

struct CacheShape {
  int64_t layers, kv_heads, head_dim;
};

class KvCache {
 public:
  /// Starts with one page.
  explicit KvCache(const CacheShape& shape);

  /// Adds keys and values [rows, kv_heads, dim] to a layer, and attends to all that each row may see.
  [[nodiscard]] Array attend(size_t layer, const Array& queries, const Array& keys, const Array& values,
                             const Batch& batch, graph::Attention options = {}) const;

  [[nodiscard]] int64_t pages() const { return pages_; }
  void grow(int64_t pages);

 private:
  std::vector<array::State> keys_, values_;
  int64_t pages_ = 1;
};

}  // namespace weft::nn
