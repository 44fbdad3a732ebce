#include "nn/kv_cache.h"

#include <weft/ops.h>

#include <algorithm>

#include "array/byte_keys.h"
#include "array/stateful_ops.h"

namespace weft::nn {

Array Batch::outputs_of(const Array& x) const { return output_rows ? take(x, *output_rows) : x; }

int64_t CacheShape::window() const {
  return attention.empty() ? 0 : std::ranges::max(attention, {}, &KvShape::window).window;
}

int64_t CacheShape::state_size() const {
  int64_t size = 0;
  for (const Shape& state : states) size += graph::count_of(state);
  return size;
}

KvCache::KvCache(CacheShape shape, int64_t state_slots, bool byte_keys) : shape_(std::move(shape)) {
  for (const KvShape& layer : shape_.attention) {
    for (auto* states : {&keys_, &values_})
      states->emplace_back(Shape{kPageTokens, layer.kv_heads, layer.head_dim},
                           byte_keys ? DType::kInt8 : DType::kFloat16);
  }
  for (Shape state : shape_.states) {
    state.insert(state.begin(), state_slots);
    states_.emplace_back(std::move(state), DType::kFloat32);
  }
  if (!shape_.start.empty()) write_states(0, shape_.start);
}

KvCache::Held KvCache::add(size_t layer, const Array& keys, const Array& values, const Batch& batch) const {
  const Paging paging =
      shape_.attention[layer].window > 0 ? batch.windowed.value() : Paging{batch.cache_slots, batch.page_tables};
  const auto put = [&](const Array& target, const Array& rows) {
    return array::put(target, paging.cache_slots, target.dtype() == DType::kInt8 ? array::to_byte_keys(rows) : rows);
  };
  return {put(keys_[layer].array(), keys), put(values_[layer].array(), values), paging.page_tables};
}

Array KvCache::attend(const Held& held, const Array& queries, const Batch& batch, graph::Attention options) {
  options.expected_keys = batch.expected_keys;
  return array::attention(queries, held.keys, held.values, batch.positions, held.page_tables, options);
}

Array KvCache::attend(size_t layer, const Array& queries, const Array& keys, const Array& values, const Batch& batch,
                      graph::Attention options) const {
  return attend(add(layer, keys, values, batch), queries, batch, options);
}

std::vector<Array> KvCache::recall(size_t state, const Array& x, const Batch& batch) const {
  const array::StateSlots& slots = batch.state_slots.value();
  const Array& states = states_[state].array();
  const int64_t rows = x.shape(0), depth = states.shape(1);
  const bool one_token_each = slots.sources.size() == rows;
  const auto past_in = [&](const Array& table) {
    const Array before = take(table, slots.sources);
    std::vector<Array> past{x};
    for (int64_t lag = 0; lag < depth; ++lag) {
      const Array earlier = reshape(slice(before, 1, lag, lag + 1), {-1, x.shape(1)});
      past.push_back(one_token_each ? earlier : concat({earlier, slice(past.back(), 0, 0, rows - 1)}, 0));
    }
    return past;
  };
  std::vector<Array> past = past_in(states);
  const Array written = array::put(states, slots.targets, stack({past.begin(), past.end() - 1}, 1));
  // The write leaves the sources as they were. Reading them after it makes it run, and before x is given up.
  past = past_in(written);
  // The kernel that computes x then writes it to its slot alone.
  if (one_token_each && depth == 1) past[0] = reshape(take(written, slots.targets), x.shape());
  return past;
}

Array KvCache::recur(size_t state, const array::MatrixRecurrence& step, const Batch& batch) const {
  return array::recur(states_[state].array(), batch.state_slots.value(), step);
}

Array KvCache::recur(size_t state, const array::MeanRecurrence& step, const Batch& batch) const {
  return array::recur(states_[state].array(), batch.state_slots.value(), step);
}

std::vector<float> KvCache::read_states(int32_t slot) const {
  const Array index(std::vector{slot});
  std::vector<Array> states;
  states.reserve(states_.size());
  for (const array::State& state : states_) states.push_back(take(state.array(), index));
  array::Program program(states);
  program.run();
  std::vector<float> values;
  for (size_t i = 0; i < states.size(); ++i)
    std::ranges::copy(program.output(i).to_vector<float>(), std::back_inserter(values));
  return values;
}

void KvCache::write_states(int32_t slot, std::span<const float> values) const {
  for (size_t i = 0; i < states_.size(); ++i) {
    const int64_t size = graph::count_of(shape_.states[i]);
    states_[i].write(slot * size, values.first(size));
    values = values.subspan(size);
  }
}

void KvCache::grow(int64_t pages, bool windowed) {
  // An old buffer lives until its copy has run, so waiting now and then keeps the cache from existing twice.
  constexpr int64_t kMostOldBytes = int64_t{32} << 20;
  int64_t old_bytes = 0;
  for (size_t layer = 0; layer < keys_.size(); ++layer) {
    if ((shape_.attention[layer].window > 0) != windowed) continue;
    for (array::State* state : {&keys_[layer], &values_[layer]}) {
      if (state->array().shape(0) >= pages * kPageTokens) continue;  // From a growth that ran out of memory.
      old_bytes += gpu::size_of(state->buffer());
      state->grow(pages * kPageTokens);
      if (old_bytes < kMostOldBytes) continue;
      gpu::wait();
      old_bytes = 0;
    }
  }
  (windowed ? window_pages_ : pages_) = pages;
}

}  // namespace weft::nn
