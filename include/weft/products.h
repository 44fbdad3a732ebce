// Products of dense arrays.
#pragma once

#include <weft/array.h>

namespace weft {

[[nodiscard]] Array matmul(const Array& a, const Array& b);
/// Sums over these axes of each, in pairs.
[[nodiscard]] Array tensordot(const Array& a, const Array& b, const std::vector<int>& a_axes,
                              const std::vector<int>& b_axes);
/// Conjugates `a`.
[[nodiscard]] Array vecdot(const Array& a, const Array& b, int axis = -1);
/// NumPy's subscripts, with `...`. Operands are contracted from left to right.
[[nodiscard]] Array einsum(std::string_view subscripts, const std::vector<Array>& operands);
/// The shorter shape gets leading ones, as in NumPy.
[[nodiscard]] Array kron(const Array& a, const Array& b);

}  // namespace weft
