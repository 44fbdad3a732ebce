// How the device fares. Neither call waits for its work.
#pragma once

#include <cstdint>

namespace weft::gpu {

/// Throws DeviceError if the device has been lost, or any work so far has failed.
void check();

/// The memory in weft's buffers.
[[nodiscard]] int64_t held_bytes();

}  // namespace weft::gpu
