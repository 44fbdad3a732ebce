#include <fmt/format.h>
#include <fmt/ranges.h>
#include <weft/device.h>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "console.h"

namespace weft::cli {

void devices(const DevicesArguments& arguments) {
  const std::vector<DeviceInfo> found = list_devices();
  if (found.empty()) use_device("");  // It fails, and says what to install.

  auto list = nlohmann::ordered_json::array();
  std::string text;
  for (size_t index = 0; index < found.size(); ++index) {
    const DeviceInfo& device = found[index];
    list.push_back({{"index", index},
                    {"name", device.name},
                    {"kind", device.kind},
                    {"backend", device.backend},
                    {"driver", device.driver},
                    {"features", device.features},
                    {"max_binding_bytes", device.max_binding_bytes},
                    {"memory_bytes", device.memory_bytes}});
    text += fmt::format("{}: {}\n   {}, {}, {}\n   memory {}, largest binding {}\n   features: {}\n", index,
                        device.name, device.kind, device.backend, device.driver,
                        device.memory_bytes > 0 ? format_bytes(device.memory_bytes) : "unknown",
                        format_bytes(device.max_binding_bytes), fmt::join(device.features, " "));
  }
  arguments.json ? print_json(list) : print(text);
}

}  // namespace weft::cli
