#pragma once

#include <functional>

#include "gpu/device.h"

namespace weft::gpu {

/// As upload(), for data that is made a piece at a time. `next` gives each piece, a multiple of 8 bytes but for the
/// last, and then an empty one.
void upload_pieces(const Buffer& buffer, int64_t offset, const std::function<std::span<const std::byte>()>& next);

/// Frees the staging memory, of which each thread that uploads holds some.
void end_uploads();

}  // namespace weft::gpu
