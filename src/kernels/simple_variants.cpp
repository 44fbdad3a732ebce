// Templates that have one way to run.
#include <algorithm>

#include "base/numbers.h"
#include "gpu/device.h"
#include "kernels/variant_search.h"

namespace weft::kernels {
namespace {

constexpr int64_t kThreads = 256;

VariantsPtr only(const char* name, int64_t threads, int64_t workgroups, Values values = {}) {
  values.texts.insert({{"template", name}, {"threads", threads}});
  return std::make_shared<Variants>(name, std::vector<Variant>{{std::move(values), workgroups}});
}

int64_t widest_workgroup() {
  return on_software() ? 64 : std::min<int64_t>(floor_pow2(gpu::capabilities().max_threads), 1024);
}

}  // namespace

VariantsPtr map_variants(int64_t steps) { return only("map", kThreads, ceil_div(steps, kThreads)); }

VariantsPtr row_variants(int64_t rows, int64_t steps) {
  // With rows enough to fill the device, a thread takes several steps, and less time goes to combining.
  const int64_t steps_each = rows * steps >= 16 * kThreads * full_grid() ? 4 : 1;
  const int64_t team = std::min(ceil_pow2(ceil_div(steps, steps_each)), widest_workgroup());
  const int64_t threads = std::max<int64_t>(team, 64);
  return only("rows", threads, ceil_div(rows, threads / team), {{{"team", team}}});
}

VariantsPtr routine_variants(const graph::Routine& routine) {
  return only(std::string(routine.name).c_str(), graph::Routine::kThreads, routine.workgroups,
              {{{"tile", routine.tile}}});
}

VariantsPtr sample_variants(int64_t rows, int64_t quads) {
  return only("sample", std::clamp<int64_t>(ceil_pow2(quads / 8), 64, widest_workgroup()), rows);
}

}  // namespace weft::kernels
