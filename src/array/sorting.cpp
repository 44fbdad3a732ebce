#include <weft/ops.h>

#include <algorithm>

#include "array/checks.h"
#include "array/indices.h"
#include "array/maps.h"
#include "array/rows.h"
#include "base/numbers.h"
#include "gpu/device.h"
#include "kernels/variant_search.h"

namespace weft {
namespace {

using graph::Function;
using graph::Routine;

/// In a row this long, four passes of a radix sort are quicker than merging, for all their dispatches.
int64_t least_for_digits() { return 16384 * kernels::full_grid(); }

/// The elements that a thread of the radix sort has room for, or 0 if the device cannot run it.
int64_t own_for_digits(DType dtype) {
  const gpu::Capabilities& caps = gpu::capabilities();
  if (caps.subgroup_min != caps.subgroup_max || caps.subgroup_min < 8 || caps.subgroup_min > 32) return 0;
  const int64_t tables = 2 * Routine::kThreads / caps.subgroup_min + 8;
  return std::clamp<int64_t>((caps.max_workgroup_bytes / Routine::kThreads - tables) / size_of(dtype), 0, 16);
}

Array sort_by_digits(const Array& x, bool zeros_tie, int64_t own) {
  const int64_t length = x.shape(1);
  const int64_t tiles = x.shape(0) * ceil_div(length, own * Routine::kThreads);
  Array sorted = x;
  for (int64_t bit = 0; bit < 32; bit += 8) {
    const Array counts = array::routine({"count_digits", tiles, {length, bit, zeros_tie}, own},
                                        {tiles * Routine::kThreads}, {sorted}, DType::kUint32);
    sorted = array::routine({"place_digits", tiles, {length, bit, zeros_tie}, own}, x.shape(),
                            {sorted, cumulative_sum(counts, 0, true)}, x.dtype());
  }
  return sorted;
}

Array sort_by_merging(const Array& x, bool zeros_tie) {
  const int64_t rows = x.shape(0);
  const int64_t length = x.shape(1);
  // A thread's share of the 16 KiB of workgroup memory that every device has. Short rows do better with more threads.
  const int64_t own = x.dtype() == DType::kUint32 && length > 7 * Routine::kThreads ? 15 : 7;
  const int64_t team = std::min(ceil_pow2(ceil_div(length, own)), Routine::kThreads);
  const int64_t workgroups = ceil_div(rows * ceil_div(length, team * own) * team, Routine::kThreads);
  Array sorted =
      array::routine({"sort_runs", workgroups, {length, team * own, zeros_tie}, own}, x.shape(), {x}, x.dtype());
  for (int64_t run = team * own; run < length; run *= 2)
    sorted = array::routine({"merge_runs", workgroups, {length, run, zeros_tie}, own}, x.shape(), {sorted}, x.dtype());
  return sorted;
}

/// Sorts rows of uint32 keys, or of uint64 by their high words. Equal keys keep their order.
Array sort_rows(const Array& x, bool zeros_tie = false) {
  const int64_t own = x.shape(1) >= least_for_digits() ? own_for_digits(x.dtype()) : 0;
  return own >= 4 ? sort_by_digits(x, zeros_tie, own) : sort_by_merging(x, zeros_tie);
}

Array argsort_rows(const Array& keys);

/// By the major keys, and among equals by the minor ones.
Array argsort_rows_by_both(const Array& major, const Array& minor) {
  const Array by_minor = argsort_rows(minor);
  return take_along_axis(by_minor, argsort_rows(take_along_axis(major, by_minor, 1, Bounds::kClip)), 1, Bounds::kClip);
}

/// Each key is sorted with its index under it.
Array argsort_rows(const Array& keys) {
  if (keys.dtype() == DType::kUint64)
    return argsort_rows_by_both(array::map(Function{"high_word"}, DType::kUint32, {keys}),
                                astype(keys, DType::kUint32));
  const Array indices = arange(keys.shape(1));
  return astype(sort_rows(array::map(Function{"join"}, DType::kUint64, {indices, keys})), DType::kInt32);
}

}  // namespace

Array argsort(const Array& x, int axis, bool descending) {
  const auto keys_of = [&](const Array& values) {
    const Array keys = array::order_keys(values, "sorting");
    return descending ? bitwise_invert(keys) : keys;
  };
  return array::along_axis(x, axis, [&](const Array& rows) {
    return is_complex(x.dtype()) ? argsort_rows_by_both(keys_of(real(rows)), keys_of(imag(rows)))
                                 : argsort_rows(keys_of(rows));
  });
}

Array sort(const Array& x, int axis, bool descending) {
  if (size_of(x.dtype()) > 4) return take_along_axis(x, argsort(x, axis, descending), axis, Bounds::kClip);
  const auto directed = [&](const Array& keys) { return descending ? bitwise_invert(keys) : keys; };
  const auto of_rows = [&](const Array& rows) { return sort_rows(rows, is_float(x.dtype())); };
  return array::from_keys(directed(array::along_axis(directed(array::to_keys(x)), axis, of_rows)), x.dtype());
}

std::pair<Array, Array> topk(const Array& x, int64_t k, int axis) {
  if (k < 0 || k > x.shape(axis)) fail<ShapeError>("axis {} of {} has no top {}", axis, x.shape(), k);
  const Array indices = slice(argsort(x, axis, true), axis, 0, k);
  return {take_along_axis(x, indices, axis, Bounds::kClip), indices};
}

Array searchsorted(const Array& sorted, const Array& values, Side side) {
  if (sorted.ndim() != 1) fail<ShapeError>("only a vector can be searched, not the shape {}", sorted.shape());
  if (sorted.size() == 0) return full(values.shape(), 0, DType::kInt32);
  const DType dtype = promote(sorted.dtype(), values.dtype());
  const std::vector keys{array::order_keys(astype(sorted, dtype), "searching"),
                         array::order_keys(astype(values, dtype), "searching")};
  const int64_t workgroups = ceil_div(values.size(), Routine::kThreads);
  return array::routine({"search", workgroups, {sorted.size(), side == Side::kRight}}, values.shape(), keys,
                        DType::kInt32);
}

Array isin(const Array& x, const Array& set) {
  if (set.size() == 0) return full(x.shape(), false, DType::kBool);
  const Array sorted = sort(reshape(set, {-1}));
  return equal(array::gather(sorted, searchsorted(sorted, x)), x);
}

Unique unique(const Array& x) {
  const Array flat = reshape(x, {-1});
  const int64_t size = x.size();
  const Array order = argsort(flat);
  if (size == 0) return {flat, order, reshape(order, x.shape()), order};
  const Array sorted = array::gather(flat, order);
  const Array fresh =
      concat({full({1}, true, DType::kBool), not_equal(slice(sorted, 0, 1, size), slice(sorted, 0, 0, size - 1))}, 0);
  eval(std::vector{order, fresh});
  const Array starts = nonzero(fresh)[0];
  const Array indices = array::gather(order, starts);
  return {array::gather(flat, indices), indices,
          array::scatter(full(x.shape(), 0, DType::kInt32), order, cumulative_sum(fresh, 0) - 1),
          diff(concat({starts, full({1}, size, DType::kInt32)}, 0))};
}

}  // namespace weft
