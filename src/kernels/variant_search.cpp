#include "kernels/variant_search.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/fail.h"
#include "gpu/device.h"

namespace weft::kernels {

bool on_software() { return gpu::capabilities().info.kind == "software"; }

int64_t full_grid() {
  if (on_software()) return 8;
  return gpu::capabilities().info.kind == "discrete" ? 128 : 32;
}

double idle_cost(int64_t workgroups) {
  return std::max(0.0, std::log2(0.85 * static_cast<double>(full_grid()) / workgroups));
}

VariantsPtr search(const std::string& problem, double operations,
                   const std::function<void(std::vector<Variant>&)>& list) {
  static std::mutex mutex;
  static std::unordered_map<std::string, VariantsPtr> known;
  const std::scoped_lock lock(mutex);
  VariantsPtr& found = known[problem];
  if (!found) {
    Variants variants{problem, {}, operations};
    list(variants.list);
    if (variants.list.empty()) fail<DeviceError>("{} does not fit the limits of {}", problem, current_device().name);
    std::ranges::stable_sort(variants.list, {}, &Variant::cost);
    found = std::make_shared<Variants>(std::move(variants));
  }
  return found;
}

}  // namespace weft::kernels
