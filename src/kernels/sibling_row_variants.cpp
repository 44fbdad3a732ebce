#include <algorithm>

#include "base/numbers.h"
#include "kernels/variant_search.h"

namespace weft::kernels {

VariantsPtr sibling_row_variants(std::span<const int64_t> rows, int64_t steps) {
  // With rows enough to fill the device, small teams save the trips through workgroup memory.
  const int64_t team = std::min<int64_t>(ceil_pow2(steps), rows[0] >= 16 * full_grid() ? 32 : 256);
  const int64_t threads = std::max<int64_t>(team, rows[0] >= 16 * full_grid() ? 128 : 64);
  Variant only{{{{"template", "sibling_rows"}, {"threads", threads}, {"team", team}}}};
  for (const int64_t count : rows) only.workgroups += ceil_div(count, threads / team);
  return std::make_shared<Variants>("sibling_rows", std::vector{std::move(only)});
}

}  // namespace weft::kernels
