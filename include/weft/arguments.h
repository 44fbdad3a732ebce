// Kinds of argument that many operations take.
#pragma once

#include <weft/array.h>

#include <optional>

namespace weft {

/// A number of any kind.
struct Scalar {
  Scalar(std::same_as<bool> auto value) : kind(DType::kBool), real(value), bits(value) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Scalar(T value) : kind(DType::kInt32), real(static_cast<double>(value)), bits(static_cast<uint64_t>(value)) {}
  Scalar(std::floating_point auto value) : kind(DType::kFloat32), real(value) {}
  template <class Complex>
    requires requires(Complex value) { value.imag(); }
  Scalar(Complex value) : kind(DType::kComplex64), real(value.real()), imag(value.imag()) {}

  /// Whether an integer type holds its whole part.
  [[nodiscard]] bool fits(DType dtype) const;

  DType kind;  ///< The default type for numbers like it.
  double real = 0, imag = 0;
  uint64_t bits = 0;  ///< An integer's, in two's complement.
};

/// An array, or a number that takes the type of the array beside it unless it is of a higher kind.
struct Operand {
  Operand(const Array& array) : array(array) {}
  Operand(std::convertible_to<Scalar> auto number) : number(number) {}

  /// Throws ShapeError for a number that the type does not hold.
  [[nodiscard]] Array as(DType dtype) const;

  std::optional<Array> array;
  Scalar number = false;
};

/// The type of an operation's result.
[[nodiscard]] DType result_type(const Operand& a, const Operand& b);

/// A choice of axes.
struct Axes {
  /// All of them.
  Axes() = default;
  /// One, which a reduction keeps with a size of 1.
  Axes(int axis) : list(std::vector{axis}), keep(true) {}
  Axes(std::optional<std::vector<int>> list, bool keep = false) : list(std::move(list)), keep(keep) {}

  /// Counted from the start. Throws ShapeError if one is missing or repeats.
  [[nodiscard]] std::vector<int> of(const Array& x) const;

  std::optional<std::vector<int>> list;
  bool keep = false;
};

}  // namespace weft
