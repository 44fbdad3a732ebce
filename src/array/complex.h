// Complex arithmetic, in terms of the parts. Both operands have the same type.
#pragma once

#include <weft/array.h>

namespace weft::array {

[[nodiscard]] Array complex_multiply(const Array& a, const Array& b);
[[nodiscard]] Array complex_divide(const Array& a, const Array& b);
[[nodiscard]] Array complex_pow(const Array& a, const Array& b);

/// An elementary function of one argument, or the square root, by its public name.
[[nodiscard]] Array complex_function(std::string_view name, const Array& z);

}  // namespace weft::array
