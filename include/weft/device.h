// The GPU that weft runs on. A process uses one, opened on first use.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

struct DeviceInfo {
  std::string name;
  std::string backend;  ///< "vulkan", "metal" or "dx12".
  std::string driver;
  std::string kind;                   ///< "discrete", "integrated", "virtual", "software" or "other".
  std::vector<std::string> features;  ///< Those in use, under their WEFT_DISABLE names.
  uint64_t max_binding_bytes = 0;
  uint64_t memory_bytes = 0;  ///< 0 if the driver does not tell.
};

/// Every adapter, best first. Empty if there is none.
[[nodiscard]] std::vector<DeviceInfo> list_devices();

/// Opens the adapter with this index in list_devices(), or whose name contains this text; empty means the best.
/// Throws DeviceError if none matches or another is already open.
void use_device(std::string_view choice);

/// The device in use. Throws DeviceError if there is no adapter.
[[nodiscard]] DeviceInfo current_device();

/// The most GPU memory that weft's buffers have held at once, in bytes.
[[nodiscard]] uint64_t peak_gpu_bytes();

struct KernelTime {
  std::string name;
  double start_us = 0;  ///< On the GPU's clock, from the first kernel profiled.
  double duration_us = 0;
};

/// Times every kernel from now on, which slows the work. Throws DeviceError if the device has no timestamps.
void start_profile();

/// Waits for the GPU, stops timing, and returns the kernels that ran.
[[nodiscard]] std::vector<KernelTime> finish_profile();

/// Told, while kernels are tuned, how long one dispatch took in one tiling.
using TimingCallback = std::function<void(std::string_view problem, std::string_view tiling, double microseconds)>;

}  // namespace weft
