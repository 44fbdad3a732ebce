#include "open_model.h"

#include <weft/device.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "console.h"
#include "download_bar.h"

namespace weft::cli {

void note_software_device() {
  const DeviceInfo device = current_device();
  if (device.kind != "software") return;
  note("running on software " + (device.backend == "vulkan" ? "Vulkan" : device.backend) +
       ", far slower than a GPU: " + device.name);
}

Model& open_model(const ModelArguments& arguments) {
#ifdef __GLIBC__
  // Otherwise each thread that loads or compiles leaves a few megabytes behind.
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  mallopt(M_ARENA_MAX, 2);
#endif
  LoadOptions options = arguments.options;
  options.on_download = download_bar();
  Model& model = keep_until_exit(load(arguments.name, options));
  note_software_device();
  return model;
}

}  // namespace weft::cli
