// NumPy's subscripts: slices become views, and all the index arrays one gather.
#include <weft/ops.h>

#include <algorithm>
#include <numeric>

#include "array/checks.h"
#include "array/indices.h"
#include "base/numbers.h"
#include "graph/views.h"

namespace weft {
namespace {

template <class T>
bool holds(const Key& key) {
  return std::holds_alternative<T>(key);
}

const Array* as_mask(const Key& key) {
  const Array* array = std::get_if<Array>(&key);
  return array != nullptr && array->dtype() == DType::kBool ? array : nullptr;
}

int axes_taken(const Key& key) {
  if (const Array* mask = as_mask(key)) return mask->ndim();
  return holds<NewAxis>(key) || holds<Ellipsis>(key) ? 0 : 1;
}

Array sliced(const Array& x, int axis, const Slice& slice) {
  if (slice.step == 0) fail<ShapeError>("a slice cannot have a step of 0");
  const int64_t size = x.shape(axis);
  const int64_t step = std::clamp(slice.step, -size - 1, size + 1);
  const int64_t lowest = step < 0 ? -1 : 0;
  const auto bound = [&](std::optional<int64_t> given, bool at_low_end) {
    if (!given) return at_low_end ? lowest : lowest + size;
    return std::clamp(*given < 0 ? *given + size : *given, lowest, lowest + size);
  };
  const int64_t start = bound(slice.start, step > 0);
  const int64_t span = (bound(slice.stop, step < 0) - start) * (step < 0 ? -1 : 1);
  return Array(graph::slice(x.node(), axis, start, ceil_div(std::max<int64_t>(span, 0), std::abs(step)), step));
}

/// Applies keys from left to right. Axes that arrays index stay in place until finish().
class Subscript {
 public:
  Subscript(Array x, int spare_axes, bool has_arrays)
      : x_(std::move(x)), spare_axes_(spare_axes), has_arrays_(has_arrays) {}

  void operator()(Ellipsis) { axis_ += spare_axes_; }
  void operator()(NewAxis) { x_ = expand_dims(x_, axis_++); }

  void operator()(const Slice& slice) {
    x_ = sliced(x_, axis_, slice);
    ++axis_;
  }

  void operator()(int64_t index) {
    const int64_t size = x_.shape(axis_);
    if (index < -size || index >= size) fail<IndexError>("the index {} is outside an axis of size {}", index, size);
    if (index < 0) index += size;
    if (has_arrays_) return pick(full({}, index, DType::kInt32));
    x_ = squeeze(slice(x_, axis_, index, index + 1), axis_);
  }

  void operator()(const Array& key) {
    if (key.dtype() != DType::kBool) return pick(array::checked_indices(key, x_.shape(axis_), Bounds::kRaise));
    if (key.ndim() == 0) x_ = expand_dims(x_, axis_);
    if (!std::equal(key.shape().begin(), key.shape().end(), x_.shape().begin() + axis_)) {
      fail<IndexError>("a mask of shape {} does not match {} at axis {}", key.shape(), x_.shape(), axis_);
    }
    Shape merged = x_.shape();
    merged.erase(merged.begin() + axis_, merged.begin() + axis_ + std::max(key.ndim(), 1));
    merged.insert(merged.begin() + axis_, key.size());
    x_ = reshape(x_, merged);
    pick(nonzero(reshape(key, {-1}))[0]);
  }

  /// The indices' shape goes where their axes were if `adjacent`, and otherwise first.
  [[nodiscard]] Array finish(bool adjacent) const {
    if (picked_.empty()) return x_;
    std::vector<int> front(picked_.size());
    std::iota(front.begin(), front.end(), 0);
    const Array moved = moveaxis(x_, Axes(picked_), Axes(front));
    Shape table(moved.shape().begin() + std::ssize(picked_) - 1, moved.shape().end());
    table[0] = graph::count_of(std::span(moved.shape()).first(picked_.size()));
    const int place = adjacent ? picked_[0] : 0;
    return take(moveaxis(reshape(moved, table), 0, place), *flat_, place, Bounds::kClip);
  }

 private:
  void pick(const Array& indices) {
    flat_ = flat_ ? *flat_ * x_.shape(axis_) + indices : indices;
    picked_.push_back(axis_++);
  }

  Array x_;
  int spare_axes_;
  bool has_arrays_;
  int axis_ = 0;
  std::vector<int> picked_;
  std::optional<Array> flat_;  // Indices into the picked axes as one.
};

}  // namespace

Array subscript(const Array& x, const std::vector<Key>& keys) {
  const Array* rows = keys.size() == 1 ? std::get_if<Array>(keys.data()) : nullptr;
  if (rows != nullptr && is_integer(rows->dtype()) && x.ndim() > 0) return take(x, *rows, 0);

  int spare_axes = x.ndim();
  for (const Key& key : keys) spare_axes -= axes_taken(key);
  if (spare_axes < 0) fail<IndexError>("{} indices are too many for the shape {}", x.ndim() - spare_axes, x.shape());
  if (std::ranges::count_if(keys, holds<Ellipsis>) > 1) fail<IndexError>("a subscript can have only one ellipsis");

  Subscript result(x, spare_axes, std::ranges::any_of(keys, holds<Array>));
  for (const Key& key : keys) std::visit(result, key);
  const auto picks = [](const Key& key) { return holds<Array>(key) || holds<int64_t>(key); };
  const auto after_first_run = std::find_if_not(std::ranges::find_if(keys, picks), keys.end(), picks);
  return result.finish(std::none_of(after_first_run, keys.end(), picks));
}

Array assign(const Array& x, const std::vector<Key>& keys, const Operand& value) {
  Array values = value.as(x.dtype());
  const Array* mask = keys.size() == 1 ? as_mask(keys[0]) : nullptr;
  if (mask != nullptr && mask->shape() == x.shape() && values.ndim() == 0) return where(*mask, values, x);
  const Array positions = subscript(reshape(arange(x.size()), x.shape()), keys);
  while (values.ndim() > positions.ndim() && values.shape(0) == 1) values = squeeze(values, 0);
  const Array spread = broadcast_to(values, positions.shape());
  if (graph::under_reshapes(positions.node().get())->is<graph::Iota>()) return reshape(spread, x.shape());
  return array::scatter(x, positions, values);
}

}  // namespace weft
