#include "nn/kv_cache.h"

#include <weft/ops.h>

#include "array/stateful_ops.h"

namespace weft::nn {

Array Batch::outputs_of(const Array& x) const { return output_rows ? take(x, *output_rows) : x; }

KvCache::KvCache(const CacheShape& shape) {
  for (int64_t layer = 0; layer < shape.layers; ++layer) {
    for (auto* states : {&keys_, &values_})
      states->emplace_back(Shape{kPageTokens, shape.kv_heads, shape.head_dim}, DType::kFloat16);
  }
}

Array KvCache::attend(size_t layer, const Array& queries, const Array& keys, const Array& values, const Batch& batch,
                      graph::Attention options) const {
  options.expected_keys = batch.expected_keys;
  return array::attention(queries, array::put(keys_[layer].array(), batch.cache_slots, keys),
                          array::put(values_[layer].array(), batch.cache_slots, values), batch.positions,
                          batch.page_tables, options);
}

void KvCache::grow(int64_t pages) {
  // An old buffer lives until its copy has run, so waiting now and then keeps the cache from existing twice.
  constexpr int64_t kMostOldBytes = int64_t{32} << 20;
  int64_t old_bytes = 0;
  for (auto* states : {&keys_, &values_}) {
    for (array::State& state : *states) {
      if (state.array().shape(0) >= pages * kPageTokens) continue;  // From a growth that ran out of memory.
      old_bytes += gpu::size_of(state.buffer());
      state.grow(pages * kPageTokens);
      if (old_bytes < kMostOldBytes) continue;
      gpu::wait();
      old_bytes = 0;
    }
  }
  pages_ = pages;
}

}  // namespace weft::nn
