// The browser's back end. bindings/web/src/gpu-host.ts holds the WebGPU objects, and knows each by the address of its
// C++ handle. It opens the device before the engine starts, and stops calling the engine once that has failed.
#pragma once

#include <emscripten/em_js.h>

#include "gpu/device.h"

/// Declares host_NAME(), which calls the host's method NAME.
#define WEFT_GPU_HOST(result, name, ...) \
  EM_JS(result, host_##name, (__VA_ARGS__), { return Module.gpu.name(... arguments); })

namespace weft::gpu {

/// Comes before any other use.
void open_hosted(Capabilities capabilities);

struct Buffer {
  int64_t bytes = 0;
  ~Buffer();
};

struct Pipeline {
  bool foreign = false;
  ~Pipeline();
};

struct Dispatch {
  PipelinePtr pipeline;
  std::vector<BufferPtr> buffers;
  double operations = 0;
  ~Dispatch();
};

struct Readback {
  ~Readback();
};

}  // namespace weft::gpu
