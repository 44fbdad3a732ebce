#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weft {

/// Element types, by kind and then by size.
enum class DType : uint8_t {
  kBool,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kUint64,
  kInt64,
  kBfloat16,
  kFloat16,
  kFloat32,
  kFloat64,  ///< This and kComplex128 need a device with the feature "f64".
  kComplex64,
  kComplex128,
};

/// Sizes of an array's axes, outermost first.
using Shape = std::vector<int64_t>;

[[nodiscard]] std::string_view name_of(DType dtype);

[[nodiscard]] constexpr bool is_integer(DType dtype) { return dtype >= DType::kUint8 && dtype <= DType::kInt64; }
[[nodiscard]] constexpr bool is_float(DType dtype) { return dtype >= DType::kBfloat16 && dtype <= DType::kFloat64; }
[[nodiscard]] constexpr bool is_complex(DType dtype) { return dtype >= DType::kComplex64; }
[[nodiscard]] constexpr bool is_unsigned(DType dtype) { return is_integer(dtype) && static_cast<int>(dtype) % 2 == 1; }

/// Bytes an element takes, on the GPU as on the host.
[[nodiscard]] constexpr int64_t size_of(DType dtype) {
  constexpr int64_t kSizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};
  return kSizes[static_cast<int>(dtype)];
}

/// The type of a complex type's parts. Any other type is its own.
[[nodiscard]] constexpr DType real_type(DType dtype) {
  return dtype == DType::kComplex64 ? DType::kFloat32 : dtype == DType::kComplex128 ? DType::kFloat64 : dtype;
}

/// The Array API's promotion. An integer beside a float takes the float's type. Throws TypeError for uint64 beside a
/// signed integer.
[[nodiscard]] DType promote(DType a, DType b);

}  // namespace weft
