#include <weft/dtype.h>

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace weft {

std::string_view name_of(DType dtype) {
  constexpr std::array kNames{"bool",  "uint8",    "int8",    "uint16",  "int16",   "uint32",    "int32",     "uint64",
                              "int64", "bfloat16", "float16", "float32", "float64", "complex64", "complex128"};
  return kNames.at(static_cast<size_t>(dtype));
}

DType promote(DType a, DType b) {
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (low == DType::kBfloat16 && high == DType::kFloat16) return DType::kFloat32;
  if (low == DType::kFloat64 && high == DType::kComplex64) return DType::kComplex128;
  if (!is_integer(low) || !is_integer(high) || is_unsigned(low) == is_unsigned(high)) return high;
  const int64_t bytes = size_of(is_unsigned(low) ? low : high);
  if (bytes == 8) fail<TypeError>("no integer type holds both {} and {}", name_of(a), name_of(b));
  return std::max(high, bytes == 1 ? DType::kInt16 : bytes == 2 ? DType::kInt32 : DType::kInt64);
}

}  // namespace weft
