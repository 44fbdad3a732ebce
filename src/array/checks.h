// Checks of arguments that several operations share.
#pragma once

#include <fmt/ranges.h>
#include <weft/array.h>

#include "base/fail.h"

namespace weft::array {

/// The axis, counted from the start. Throws ShapeError if the array has no such axis.
[[nodiscard]] inline size_t checked_axis(const Array& x, int axis) {
  const auto rank = std::ssize(x.shape());
  if (axis < -rank || axis >= rank) fail<ShapeError>("an array of shape {} has no axis {}", x.shape(), axis);
  return axis < 0 ? axis + rank : axis;
}

[[noreturn]] inline void refuse(std::string_view operation, DType dtype) {
  fail<TypeError>("{} is not supported for {}", operation, name_of(dtype));
}

/// Throws ShapeError for a negative size, or more elements than a kernel can number.
inline void check_shape(const Shape& shape) {
  double count = 1;
  for (const int64_t size : shape) {
    if (size < 0) fail<ShapeError>("the shape {} has a negative size", shape);
    count *= static_cast<double>(std::max<int64_t>(size, 1));
  }
  if (count > UINT32_MAX) fail<ShapeError>("the shape {} has more than {} elements", shape, UINT32_MAX);
}

}  // namespace weft::array
