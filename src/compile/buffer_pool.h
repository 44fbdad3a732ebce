// Buffers that come and go with arrays. Making one costs far more than a small kernel, and so does zeroing it.
#pragma once

#include "gpu/device.h"

namespace weft::compile {

/// A buffer with any contents. It returns to the pool with its last owner, since work runs in the order of the queue.
[[nodiscard]] gpu::BufferPtr pooled_buffer(int64_t bytes);

}  // namespace weft::compile
