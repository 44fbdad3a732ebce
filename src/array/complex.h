// Complex arithmetic, in terms of the parts. Both operands have the same type.
#pragma once

#include <weft/array.h>

namespace weft::array {

[[nodiscard]] Array complex_multiply(const Array& a, const Array& b);
[[nodiscard]] Array complex_divide(const Array& a, const Array& b);
[[nodiscard]] Array complex_exp(const Array& x);
[[nodiscard]] Array complex_log(const Array& x);
[[nodiscard]] Array complex_sqrt(const Array& x);

}  // namespace weft::array
