// Where an array's elements lie on the GPU.
#pragma once

#include <optional>

#include "gpu/device.h"

namespace weft::compile {

struct Storage {
  gpu::BufferPtr buffer;                             ///< It may be replaced by a larger one (see grow() in plan.h).
  std::vector<gpu::BufferPtr> later_parts;           ///< Of an array that is larger than one binding.
  std::optional<std::pair<int64_t, int64_t>> range;  ///< The least and greatest integer in it, where they are known.

  [[nodiscard]] const gpu::BufferPtr& part(size_t index) const { return index == 0 ? buffer : later_parts[index - 1]; }
};
using StoragePtr = std::shared_ptr<Storage>;

/// The bytes in each part of an array of this size, but for the last.
[[nodiscard]] int64_t part_bytes(int64_t bytes);
[[nodiscard]] int64_t count_parts(int64_t bytes);

/// Room with any contents. Making a buffer costs far more than a small kernel, so they come from a pool. They return
/// to it with the storage's last owner, since work runs in the order of the queue.
[[nodiscard]] StoragePtr pooled_storage(int64_t bytes);

}  // namespace weft::compile
