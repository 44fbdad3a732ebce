#pragma once

#include <weft/device.h>

#include <cstdint>

namespace weft::gpu {

/// What kernels may use, once WEFT_DISABLE is applied. The defaults are baseline WebGPU.
struct Capabilities {
  DeviceInfo info;
  bool f16 = false;
  bool dot4 = false;
  bool immediates = false;
  bool timestamps = false;
  int subgroup_min = 0;  ///< 0 without subgroups.
  int subgroup_max = 0;
  int matrix_size = 0;  ///< Side of the cooperative matrices, or 0. They come with f16 and subgroups of one width.
  /// Whether subgroupBarrier orders workgroup memory. naga does not ask Vulkan for that, and Mesa does not give it.
  bool subgroup_barriers = false;
  int cores = 0;  ///< Multiprocessors or compute units, or 0 where the driver does not tell.
  int max_threads = 256;
  int max_workgroup_bytes = 16384;
  int max_bindings = 8;
  int64_t max_binding_bytes = int64_t{128} << 20;
};

}  // namespace weft::gpu
