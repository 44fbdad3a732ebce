// Reads that differ between a native process and a browser, where nothing may block.
#pragma once

#include "gpu/device.h"

namespace weft::gpu {

/// Whether finish_read() may be called. It always may where it can wait. A loop that is told no returns to its caller.
[[nodiscard]] bool can_finish(const ReadbackPtr& readback);

/// How many steps like the latest must be queued to keep the GPU busy while a result makes its way to the host, where
/// that is slow. Otherwise 0.
[[nodiscard]] size_t steps_during_read();

/// As start_read() and then finish_read(), for bulk data, through a bounded amount of staging memory.
void download(const Buffer& buffer, std::span<std::byte> bytes);

}  // namespace weft::gpu
