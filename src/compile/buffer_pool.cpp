#include "compile/buffer_pool.h"

#include <weft/error.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/numbers.h"

namespace weft::compile {
namespace {

/// A map may read the whole of an array's last quad.
constexpr int64_t kWidestQuad = 64;

class Pool {
 public:
  gpu::BufferPtr take(int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto fit = std::ranges::find_if(idle_, [&](const auto& buffer) { return gpu::size_of(*buffer) == bytes; });
    if (fit == idle_.end()) return allocate(bytes);
    gpu::BufferPtr buffer = std::move(*fit);
    idle_.erase(fit);
    idle_bytes_ -= bytes;
    return buffer;
  }

  void give_back(const gpu::BufferPtr& buffer) {
    const std::scoped_lock lock(mutex_);
    idle_.push_front(buffer);
    idle_bytes_ += gpu::size_of(*buffer);
    while (idle_bytes_ > most_bytes_ || idle_.size() > kMostBuffers) drop_oldest();
  }

 private:
  static constexpr size_t kMostBuffers = 256;

  gpu::BufferPtr allocate(int64_t bytes) {
    try {
      return gpu::allocate(bytes);
    } catch (const DeviceError&) {
      while (!idle_.empty()) drop_oldest();
      gpu::wait();  // Queued work holds on to freed buffers.
      return gpu::allocate(bytes);
    }
  }

  void drop_oldest() {
    idle_bytes_ -= gpu::size_of(*idle_.back());
    idle_.pop_back();
  }

  std::mutex mutex_;
  std::deque<gpu::BufferPtr> idle_;  // Latest first.
  int64_t idle_bytes_ = 0;
  int64_t most_bytes_ = std::max<int64_t>(gpu::capabilities().info.memory_bytes / 16, int64_t{256} << 20);
};

}  // namespace

gpu::BufferPtr pooled_buffer(int64_t bytes) {
  static Pool& pool = *new Pool;  // Not freed: a static array may outlive it.
  const gpu::BufferPtr buffer = pool.take(round_up(std::max<int64_t>(bytes, 1), kWidestQuad));
  return {buffer.get(), [buffer](gpu::Buffer*) { pool.give_back(buffer); }};
}

}  // namespace weft::compile
