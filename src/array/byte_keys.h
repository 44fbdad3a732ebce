// Keys and values in 8 bits each. Four neighbours are signed bytes times 2^(1.5 e - 13.5), where the 4 bits of e are
// the bytes' own lowest. A store slot can make that from one quad, and an outlier coarsens only three other values.
#pragma once

#include <weft/array.h>

namespace weft::array {

/// As int8, which attention() reads. The last axis is a multiple of 4. Values are held within ±64,512.
[[nodiscard]] Array to_byte_keys(const Array& x);

}  // namespace weft::array
