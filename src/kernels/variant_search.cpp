#include "kernels/variant_search.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/fail.h"
#include "base/numbers.h"
#include "gpu/device.h"

namespace weft::kernels {

bool on_software() { return gpu::capabilities().info.kind == "software"; }

int64_t full_grid() {
  if (on_software()) return 8;
  const gpu::Capabilities& caps = gpu::capabilities();
  if (caps.cores > 0) return floor_pow2(caps.cores * 3 / 2);
  return caps.info.kind == "discrete" ? 128 : 32;
}

double imbalance(int64_t workgroups) {
  const int64_t cores = gpu::capabilities().cores;
  return cores > 0 ? std::log2(static_cast<double>(round_up(workgroups, cores)) / workgroups) : 0;
}

double idle_cost(int64_t workgroups) {
  return std::max(0.0, std::log2(0.85 * static_cast<double>(full_grid()) / workgroups));
}

VariantsPtr search(const std::string& problem, double operations,
                   const std::function<void(std::vector<Variant>&)>& list) {
  constexpr size_t kMostVariants = 64;
  static std::mutex mutex;
  static std::unordered_map<std::string, VariantsPtr> known;
  const std::scoped_lock lock(mutex);
  VariantsPtr& found = known[problem];
  if (!found) {
    Variants variants{problem, {}, operations};
    list(variants.list);
    if (variants.list.empty()) fail<DeviceError>("{} does not fit the limits of {}", problem, current_device().name);
    std::ranges::stable_sort(variants.list, {}, &Variant::cost);
    variants.list.resize(std::min(variants.list.size(), kMostVariants));
    variants.list.shrink_to_fit();
    found = std::make_shared<Variants>(std::move(variants));
  }
  return found;
}

}  // namespace weft::kernels
