// Finds adapters, applies WEFT_DISABLE, and opens the one that the process uses.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "base/fail.h"
#include "gpu/native/context.h"

namespace weft::gpu {
namespace {

constexpr uint32_t kDot4 = 1U << 16;  // A language feature, which the bridge need not ask for.

constexpr auto kSwitches = std::to_array<std::pair<std::string_view, uint32_t>>({
    {"f16", WEFT_FEATURE_F16},
    {"subgroups", WEFT_FEATURE_SUBGROUPS},
    {"dot4", kDot4},
    {"matrix", WEFT_FEATURE_MATRIX},
    {"immediates", WEFT_FEATURE_IMMEDIATES},
    {"f64", WEFT_FEATURE_F64},
    {"limits", WEFT_FEATURE_LIMITS},
});

uint32_t allowed_features() {
  const char* setting = std::getenv("WEFT_DISABLE");
  uint32_t allowed = ~0U;
  for (const auto part : std::views::split(std::string_view(setting != nullptr ? setting : ""), ',')) {
    const std::string_view name(part.begin(), part.end());
    if (name.empty()) continue;
    const auto* found = std::ranges::find_if(kSwitches, [&](const auto& entry) { return entry.first == name; });
    if (found == kSwitches.end()) {
      fail("WEFT_DISABLE names '{}'; the switches are {}", name, fmt::join(std::views::keys(kSwitches), ", "));
    }
    allowed &= ~found->second;
  }
  return allowed;
}

struct Adapter {
  size_t index;
  uint32_t rank;
  uint32_t features;
  Capabilities capabilities;
};

Adapter describe(size_t index, const WeftAdapter& raw, uint32_t allowed) {
  constexpr std::array kKinds{"discrete", "integrated", "virtual", "other", "software"};
  constexpr uint32_t kSoftware = 4;
  uint32_t features = raw.features | (allowed & (kDot4 | WEFT_FEATURE_LIMITS));
  const auto has = [&](uint32_t wanted) { return (features & wanted) == wanted; };
  const bool usable_matrices = has(WEFT_FEATURE_F16 | WEFT_FEATURE_SUBGROUPS) && raw.matrix_size > 0 &&
                               raw.subgroup_min == raw.subgroup_max && raw.subgroup_min >= raw.matrix_size;
  // A CPU only imitates matrices, and takes seconds to compile each kernel that has them. Tests ask for them anyway.
  const bool imitated = raw.kind == kSoftware && std::getenv("WEFT_SOFTWARE_MATRICES") == nullptr;
  if (!usable_matrices || imitated) features &= ~uint32_t{WEFT_FEATURE_MATRIX};
  if (raw.max_immediate_bytes < sizeof(Parameters)) features &= ~uint32_t{WEFT_FEATURE_IMMEDIATES};

  Capabilities caps;
  caps.f16 = has(WEFT_FEATURE_F16);
  caps.dot4 = has(kDot4);
  caps.immediates = has(WEFT_FEATURE_IMMEDIATES);
  caps.timestamps = has(WEFT_FEATURE_TIMESTAMPS);
  caps.subgroup_min = has(WEFT_FEATURE_SUBGROUPS) ? raw.subgroup_min : 0;
  caps.subgroup_max = has(WEFT_FEATURE_SUBGROUPS) ? raw.subgroup_max : 0;
  caps.matrix_size = has(WEFT_FEATURE_MATRIX) ? raw.matrix_size : 0;
  caps.subgroup_barriers = std::string_view(raw.driver).starts_with("NVIDIA");
  caps.cores = has(WEFT_FEATURE_LIMITS) ? raw.cores : 0;
  caps.max_threads = raw.max_threads;
  caps.max_workgroup_bytes = raw.max_workgroup_bytes;
  caps.max_bindings = std::min(raw.max_bindings, 30U);
  caps.max_binding_bytes = std::min(raw.max_binding_bytes, uint64_t{1} << 31) / 16 * 16;
  caps.info = {raw.name, raw.backend, raw.driver, kKinds.at(raw.kind), {}, raw.max_binding_bytes, raw.memory_bytes};
  for (const auto& [name, bit] : kSwitches) {
    if (has(bit)) caps.info.features.emplace_back(name);
  }
  return {index, raw.kind, features, caps};
}

std::vector<Adapter> adapters_best_first() {
  const uint32_t allowed = allowed_features();
  std::vector<Adapter> adapters;
  for (WeftAdapter raw{}; weft_gpu_adapter(adapters.size(), allowed, &raw);) {
    adapters.push_back(describe(adapters.size(), raw, allowed));
  }
  std::ranges::stable_sort(adapters, {}, &Adapter::rank);
  return adapters;
}

Adapter choose(std::string_view choice) {
  const std::vector<Adapter> adapters = adapters_best_first();
  if (adapters.empty()) {
    fail<DeviceError>(
        "no GPU adapter was found; install your GPU's driver. On Linux that is a Vulkan driver: NVIDIA's own, or the "
        "package mesa-vulkan-drivers for AMD, Intel, and the CPU through lavapipe");
  }
  const bool by_index = !choice.empty() && choice.size() <= 2 && choice.find_first_not_of("0123456789") == choice.npos;
  std::vector<std::string> names;
  for (const Adapter& adapter : adapters) {
    const std::string& name = adapter.capabilities.info.name;
    const auto same_letter = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
    const bool named = choice.empty() || !std::ranges::search(name, choice, same_letter).empty();
    if (by_index ? choice == std::to_string(names.size()) : named) return adapter;
    names.push_back(fmt::format("{} ({})", names.size(), name));
  }
  fail<DeviceError>("no device matches '{}'; the devices are {}", choice, fmt::join(names, ", "));
}

std::mutex opening;
std::atomic<Context*> opened = nullptr;  // Never freed: buffers in static objects may outlive any owner.

Context& open(std::string_view choice) {
  const std::scoped_lock lock(opening);
  if (opened != nullptr && choice.empty()) return *opened;
  const Adapter adapter = choose(choice);
  if (opened == nullptr) {
    auto fresh = std::make_unique<Context>();
    fresh->gpu = weft_gpu_open(adapter.index, adapter.features);
    fresh->adapter = adapter.index;
    fresh->capabilities = adapter.capabilities;
    fresh->check();
    opened = fresh.release();
  }
  Context& current = *opened;
  if (current.adapter != adapter.index) fail<DeviceError>("{} is already in use", current.capabilities.info.name);
  return current;
}

}  // namespace

Context& context() { return opened != nullptr ? *opened : open(""); }

const Capabilities& capabilities() { return context().capabilities; }

}  // namespace weft::gpu

namespace weft {

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const auto& adapter : gpu::adapters_best_first()) devices.push_back(adapter.capabilities.info);
  return devices;
}

void use_device(std::string_view choice) { gpu::open(choice); }

DeviceInfo current_device() { return gpu::capabilities().info; }

}  // namespace weft
