// Templates that have one way to run.
#include <algorithm>

#include "base/numbers.h"
#include "gpu/device.h"
#include "kernels/variant_search.h"

namespace weft::kernels {
namespace {

constexpr int64_t kThreads = 256;

/// A step waits for memory about as long as this much arithmetic takes.
constexpr double kStepOperations = 256;

VariantsPtr only(std::string_view name, int64_t threads, int64_t workgroups, double operations, Values values = {}) {
  values.texts.insert({{"template", name}, {"threads", threads}});
  return std::make_shared<Variants>(std::string(name), std::vector<Variant>{{std::move(values), workgroups}},
                                    operations);
}

int64_t widest_workgroup() {
  return on_software() ? 64 : std::min<int64_t>(floor_pow2(gpu::capabilities().max_threads), 1024);
}

}  // namespace

VariantsPtr map_variants(int64_t steps) {
  return only("map", kThreads, ceil_div(steps, kThreads), kStepOperations * steps);
}

VariantsPtr tiled_map_variants(int64_t rows, int64_t steps) {
  return only("tiled_map", kThreads, ceil_div(rows, kMapTile) * ceil_div(steps, kThreads / kMapTile),
              kStepOperations * rows * steps, {{{"tile", kMapTile}}});
}

VariantsPtr row_variants(int64_t rows, int64_t steps) {
  // With rows enough to fill the device, a thread takes several steps, and less time goes to combining.
  const int64_t steps_each = rows * steps >= 16 * kThreads * full_grid() ? 4 : 1;
  const int64_t team = std::min(ceil_pow2(ceil_div(steps, steps_each)), widest_workgroup());
  const int64_t threads = std::max<int64_t>(team, 64);
  return only("rows", threads, ceil_div(rows, threads / team), kStepOperations * rows * steps, {{{"team", team}}});
}

VariantsPtr shared_row_variants(int64_t rows, int64_t steps, int width, bool across) {
  const int64_t batch = on_software() ? 2 : width == 1 ? 8 : 4;
  // The largest team that has most of a batch for each thread, or any work at all while the device has threads to
  // spare.
  int64_t team = 1;
  for (const int64_t larger : {8, 32, 128, 512}) {
    const bool spare = rows * team < kThreads * full_grid() && team * batch < steps;
    if (!across && (spare || 2 * larger * batch <= 3 * steps)) team = std::min(larger, widest_workgroup());
  }
  const int64_t threads = std::max<int64_t>(team, on_software() ? 64 : 128);
  return only("rows", threads, ceil_div(rows, threads / team), kStepOperations * rows * steps,
              {{{"team", team}, {"row_batch", batch}}});
}

VariantsPtr routine_variants(const graph::Routine& routine, double operations) {
  const double moves = kStepOperations * routine.workgroups * graph::Routine::kThreads;
  return only(routine.name, graph::Routine::kThreads, routine.workgroups, moves + operations,
              {{{"tile", routine.tile},
                {"tile_pairs", routine.tile / 2},
                {"roomy", gpu::capabilities().max_workgroup_bytes >= 32768},
                {"unroll", on_software() ? 1 : 8}}});
}

VariantsPtr sample_variants(int64_t rows, int64_t quads) {
  return only("sample", std::clamp<int64_t>(ceil_pow2(quads / 8), 64, widest_workgroup()), rows, 0);
}

}  // namespace weft::kernels
