#include "array/byte_keys.h"

#include <weft/ops.h>

#include "array/maps.h"

namespace weft::array {

Array to_byte_keys(const Array& x) {
  constexpr float kLargest = 126;  // One more may be needed, for the lowest bit.
  const Array quads = reshape(astype(x, DType::kFloat32), {-1, 4});
  // Each element finds its quad's peak by itself: a broadcast would not fit in a matmul's store slot.
  Array peak = abs(quads);
  for (const int64_t span : {2, 4}) peak = maximum(peak, reshape(flip(reshape(peak, {-1, span}), 1), {-1, 4}));
  const Array exponent = clip(ceil((log2(maximum(peak / kLargest, 0x1p-20)) + 13.5) / 1.5), 0, 15);
  const Array lowest_bits =
      astype(bitwise_and(bitwise_right_shift(astype(exponent, DType::kInt32), arange(4)), 1), DType::kFloat32);
  const Array steps =
      clip(quads * map(graph::Map::kExp2, DType::kFloat32, {13.5 - 1.5 * exponent}), -kLargest, kLargest);
  return reshape(astype(2 * round((steps - lowest_bits) / 2) + lowest_bits, DType::kInt8), x.shape());
}

}  // namespace weft::array
