// Reading and replacing elements by position. Indices that weft makes are int32.
#pragma once

#include <weft/arguments.h>

#include <variant>

namespace weft {

enum class Bounds : uint8_t {
  kRaise,  ///< Negative indices count from the end, and one out of range throws IndexError. Waits for the indices.
  kClip,   ///< An index out of range takes the nearest entry.
};

/// The entries of an axis, which the indices' shape replaces.
[[nodiscard]] Array take(const Array& x, const Array& indices, int axis = 0, Bounds bounds = Bounds::kRaise);
[[nodiscard]] Array take_along_axis(const Array& x, const Array& indices, int axis, Bounds bounds = Bounds::kRaise);

/// The positions of elements that are not 0, with an array for each axis. Waits for their count.
[[nodiscard]] std::vector<Array> nonzero(const Array& x);

/// Python's `start:stop:step`.
struct Slice {
  std::optional<int64_t> start, stop;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};
/// One part of a NumPy subscript. An array holds indices, or is a mask.
using Key = std::variant<int64_t, Slice, NewAxis, Ellipsis, Array>;

/// NumPy's `x[keys]`.
[[nodiscard]] Array subscript(const Array& x, const std::vector<Key>& keys);

/// What x would be after NumPy's `x[keys] = value`. Where an index repeats, any one of its values is kept.
[[nodiscard]] Array assign(const Array& x, const std::vector<Key>& keys, const Operand& value);

}  // namespace weft
