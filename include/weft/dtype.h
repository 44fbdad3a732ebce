#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weft {

/// Element types, in the order in which they promote.
enum class DType : uint8_t { kBool, kUint32, kInt32, kFloat16, kFloat32 };

/// Sizes of an array's axes, outermost first.
using Shape = std::vector<int64_t>;

[[nodiscard]] std::string_view name_of(DType dtype);

[[nodiscard]] constexpr bool is_float(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kFloat32; }

/// Bytes an element takes on the GPU, where a bool is a 32-bit word.
[[nodiscard]] constexpr int64_t size_of(DType dtype) { return dtype == DType::kFloat16 ? 2 : 4; }

}  // namespace weft
