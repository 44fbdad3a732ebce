#include "kernels/pipelines.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <unordered_map>

namespace weft::kernels {
namespace {

Values device_values(const Variant& variant, const Slots& slots) {
  const gpu::Capabilities& caps = gpu::capabilities();
  return {{
      {"immediates", caps.immediates},
      {"subgroup_min", caps.subgroup_min},
      {"subgroup_max", caps.subgroup_max},
      {"matrix_size", caps.matrix_size},
      {"binding_count", slots.writable.size()},
      {"folded_grid", variant.workgroups > gpu::kGridWidth},
      {"grid_width", gpu::kGridWidth},
  }};
}

}  // namespace

std::string wgsl_of(const Variant& variant, const Slots& slots) {
  const Values device = device_values(variant, slots);
  return expand("#include parts/kernel", {&device, &variant.values, &slots.values});
}

gpu::PipelinePtr pipeline(const std::string& name, const Variant& variant, const Slots& slots) {
  static std::mutex mutex;
  static auto& known = *new std::unordered_map<std::string, gpu::PipelinePtr>;  // Not freed, like the device.
  const std::scoped_lock lock(mutex);
  gpu::PipelinePtr& found = known[device_values(variant, slots).key() + variant.values.key() + slots.values.key()];
  if (found) return found;

  std::string wgsl = wgsl_of(variant, slots);
  if (const char* folder = std::getenv("WEFT_DUMP_WGSL")) {
    // Named by its text, so that processes can share the folder.
    const std::string file = std::to_string(std::hash<std::string>{}(wgsl)) + ".wgsl";
    std::ofstream(std::filesystem::path(folder) / file) << "// " << name << '\n' << wgsl;
  }
  found = gpu::compile({name, std::move(wgsl), slots.writable});
  return found;
}

}  // namespace weft::kernels
