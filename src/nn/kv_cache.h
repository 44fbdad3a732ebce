// What a model keeps of its sequences: pages of keys and values, and recurrent states. Also the rows that a step
// brings.
#pragma once

#include <optional>

#include "array/program.h"
#include "array/recurrence.h"

namespace weft::nn {

inline constexpr int64_t kPageTokens = graph::Attention::kPageTokens;

/// Where a step's rows find and leave their keys and values.
struct Paging {
  Array cache_slots;  ///< Where each row's key and value go. A row that only pads has -1.
  Array page_tables;  ///< [rows, pages], or [1, pages] if the rows are one sequence.
};

/// One step's tokens, as packed rows. They are data, so a compiled step serves any tokens at any positions.
struct Batch {
  Array tokens, positions;
  Array cache_slots, page_tables;    ///< As in Paging.
  std::optional<Array> output_rows;  ///< Those whose logits are wanted, if not all.
  int64_t expected_keys = 0;
  std::optional<Paging> windowed;  ///< For the layers that hold only a window.
  std::optional<array::StateSlots> state_slots;

  mutable std::vector<Array> layer_outputs;  ///< What end_layer() was given.

  /// The rows of x whose logits are wanted.
  [[nodiscard]] Array outputs_of(const Array& x) const;

  /// Models pass the residual stream after each layer.
  void end_layer(const Array& x) const { layer_outputs.push_back(x); }
};

struct KvShape {
  int64_t kv_heads, head_dim;
  int64_t window = 0;  ///< The layer needs only this many recent keys. 0 is all.
};

struct CacheShape {
  CacheShape() = default;
  /// Layers of attention that are all alike.
  CacheShape(int64_t layers, int64_t kv_heads, int64_t head_dim) : attention(layers, KvShape{kv_heads, head_dim}) {}

  std::vector<KvShape> attention;
  std::vector<Shape> states;  ///< Of f32, for each sequence.
  std::vector<float> start;   ///< The states of a new sequence, one after another. Empty is zeros.

  /// The widest window among the layers. 0 if none has one.
  [[nodiscard]] int64_t window() const;
  /// The elements of all the states.
  [[nodiscard]] int64_t state_size() const;
};

class KvCache {
 public:
  /// A layer's keys and values, with those of the batch among them.
  struct Held {
    Array keys, values, page_tables;
  };

  /// Starts with one page. Slot 0 of the states has a new sequence's. Keys and values are f16, or bytes.
  explicit KvCache(CacheShape shape, int64_t state_slots = 1, bool byte_keys = false);

  /// Adds keys and values [rows, kv_heads, dim] to one of the shape's layers of attention.
  [[nodiscard]] Held add(size_t layer, const Array& keys, const Array& values, const Batch& batch) const;
  /// What earlier programs have added to it.
  [[nodiscard]] Held held(size_t layer, const Array& page_tables) const {
    return {keys_[layer].array(), values_[layer].array(), page_tables};
  }
  /// Attends to all that each row may see.
  [[nodiscard]] static Array attend(const Held& held, const Array& queries, const Batch& batch,
                                    graph::Attention options = {});
  /// Both.
  [[nodiscard]] Array attend(size_t layer, const Array& queries, const Array& keys, const Array& values,
                             const Batch& batch, graph::Attention options = {}) const;

  /// For x [rows, width] and a state [n, width]: x itself, and x as it was 1 to n tokens earlier.
  [[nodiscard]] std::vector<Array> recall(size_t state, const Array& x, const Batch& batch) const;

  [[nodiscard]] Array recur(size_t state, const array::MatrixRecurrence& step, const Batch& batch) const;
  [[nodiscard]] Array recur(size_t state, const array::MeanRecurrence& step, const Batch& batch) const;

  /// All the states in a slot, one after another. Reading waits for them.
  [[nodiscard]] std::vector<float> read_states(int32_t slot) const;
  void write_states(int32_t slot, std::span<const float> values) const;

  [[nodiscard]] const CacheShape& shape() const { return shape_; }

  /// Layers with a window have pages of their own, and fewer.
  [[nodiscard]] int64_t pages(bool windowed = false) const { return windowed ? window_pages_ : pages_; }
  void grow(int64_t pages, bool windowed = false);

 private:
  CacheShape shape_;
  std::vector<array::State> keys_, values_, states_;
  int64_t pages_ = 1, window_pages_ = 1;
};

}  // namespace weft::nn
