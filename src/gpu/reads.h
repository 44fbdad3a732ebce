// What a loop must know of reads, to serve a browser too, where nothing may block.
#pragma once

#include "gpu/device.h"

namespace weft::gpu {

/// Whether finish_read() may be called. It always may where it can wait. A loop that is told no returns to its caller.
[[nodiscard]] bool can_finish(const ReadbackPtr& readback);

/// How many steps like the latest must be queued to keep the GPU busy while a result makes its way to the host, where
/// that is slow. Otherwise 0.
[[nodiscard]] size_t steps_during_read();

}  // namespace weft::gpu
