// Operations on arrays, with NumPy's names and broadcasting. Each checks its arguments at once, and throws ShapeError.
// Negative axes count from the end.
#pragma once

#include <weft/array.h>

#include <optional>

namespace weft {

/// An array, or a number that takes the type of the array beside it.
struct Operand {
  Operand(const Array& array) : array(array) {}
  Operand(std::integral auto number) : number(static_cast<double>(number)), integral(true) {}
  Operand(std::floating_point auto number) : number(number) {}

  std::optional<Array> array;
  double number = 0;
  bool integral = false;
};

[[nodiscard]] Array full(Shape shape, double value, DType dtype = DType::kFloat32);
/// 0, 1, … up to `count`, as int32.
[[nodiscard]] Array arange(int64_t count);
[[nodiscard]] Array astype(const Array& x, DType dtype);

/// One size may be -1, for whatever is left.
[[nodiscard]] Array reshape(const Array& x, Shape shape);
[[nodiscard]] Array broadcast_to(const Array& x, Shape shape);
[[nodiscard]] Array permute_dims(const Array& x, const std::vector<int>& axes);
/// The entries from `start` up to `stop` along an axis, `step` apart.
[[nodiscard]] Array slice(const Array& x, int axis, int64_t start, int64_t stop, int64_t step = 1);
[[nodiscard]] Array flip(const Array& x, int axis);
[[nodiscard]] Array concat(const std::vector<Array>& arrays, int axis);
/// Entries of the first axis. An index outside it takes the nearest entry.
[[nodiscard]] Array take(const Array& table, const Array& indices);

[[nodiscard]] Array operator-(const Array& x);
[[nodiscard]] Array abs(const Array& x);
[[nodiscard]] Array exp(const Array& x);
[[nodiscard]] Array log(const Array& x);
[[nodiscard]] Array sqrt(const Array& x);
[[nodiscard]] Array rsqrt(const Array& x);
/// These two are accurate from -π to π.
[[nodiscard]] Array sin(const Array& x);
[[nodiscard]] Array cos(const Array& x);
[[nodiscard]] Array tanh(const Array& x);

/// Integers wrap around. Division always gives floats.
[[nodiscard]] Array operator+(const Operand& a, const Operand& b);
[[nodiscard]] Array operator-(const Operand& a, const Operand& b);
[[nodiscard]] Array operator*(const Operand& a, const Operand& b);
[[nodiscard]] Array operator/(const Operand& a, const Operand& b);
[[nodiscard]] Array maximum(const Operand& a, const Operand& b);
[[nodiscard]] Array minimum(const Operand& a, const Operand& b);
[[nodiscard]] Array equal(const Operand& a, const Operand& b);
[[nodiscard]] Array less(const Operand& a, const Operand& b);
[[nodiscard]] Array where(const Array& condition, const Operand& if_true, const Operand& if_false);

/// Reductions keep their axis, with a size of 1. Floats add up in f32.
[[nodiscard]] Array sum(const Array& x, int axis);
[[nodiscard]] Array mean(const Array& x, int axis);
[[nodiscard]] Array max(const Array& x, int axis);
[[nodiscard]] Array min(const Array& x, int axis);

}  // namespace weft
