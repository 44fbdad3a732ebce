// Converts stored weights between formats, on the way to the GPU.
#pragma once

#include <weft/weight_format.h>

#include <cstddef>
#include <span>
#include <vector>

namespace weft {

/// The formats that encode() writes. weft only reads the others.
[[nodiscard]] std::vector<WeightFormat> encodable_formats();

/// Like weight_format(), but throws Error for a format that encode() does not write.
[[nodiscard]] const WeightFormat& encodable_format(std::string_view name);

/// `wanted`, or for rows that are no whole number of its blocks a finer format with small blocks, or else null.
[[nodiscard]] const WeightFormat* format_for_rows(const WeightFormat& wanted, int64_t columns);

/// Reads `values.size()` weights of a format that is not quantised. `bytes` may be unaligned.
void widen(const WeightFormat& format, std::span<const std::byte> bytes, std::span<float> values);

/// Writes `values`, a whole number of blocks, in an encodable format. Throws Error for a value that is not
/// finite, or too large for the format.
void encode(const WeightFormat& format, std::span<const float> values, std::span<std::byte> bytes);

/// widen(), then encode(). `stored` may lie in `converted`.
void convert(const WeightFormat& from, std::span<const std::byte> stored, const WeightFormat& to,
             std::vector<std::byte>& converted);

}  // namespace weft
