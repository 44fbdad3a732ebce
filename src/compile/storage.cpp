#include "compile/storage.h"

#include <weft/error.h>

#include <algorithm>
#include <bit>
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
    if (!buffer) return;
    const std::scoped_lock lock(mutex_);
    idle_.push_front(buffer);
    idle_bytes_ += gpu::size_of(*buffer);
    while (idle_bytes_ > most_bytes_ || idle_.size() > kMostBuffers) drop_oldest();
  }

 private:
  static constexpr size_t kMostBuffers = 256;

  gpu::BufferPtr allocate(int64_t bytes) {
    if (dropped_bytes_ > most_bytes_) free_dropped();
    try {
      return gpu::allocate(bytes);
    } catch (const DeviceError&) {
      while (!idle_.empty()) drop_oldest();
      free_dropped();
      return gpu::allocate(bytes);
    }
  }

  /// Queued work holds on to them, and the host may be far ahead of it.
  void free_dropped() {
    gpu::wait();
    dropped_bytes_ = 0;
  }

  void drop_oldest() {
    dropped_bytes_ += gpu::size_of(*idle_.back());
    idle_bytes_ -= gpu::size_of(*idle_.back());
    idle_.pop_back();
  }

  std::mutex mutex_;
  std::deque<gpu::BufferPtr> idle_;  // Latest first.
  int64_t idle_bytes_ = 0, dropped_bytes_ = 0;
  int64_t most_bytes_ = std::max<int64_t>(gpu::capabilities().info.memory_bytes / 16, int64_t{256} << 20);
};

Pool& pool() {
  static Pool& instance = *new Pool;  // Not freed: a static array may outlive it.
  return instance;
}

/// Eight sizes to each doubling, so that arrays of nearly the same size share buffers.
gpu::BufferPtr take(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  const int64_t rounded = round_up(std::max<int64_t>(bytes, 1), std::max(step, kWidestQuad));
  return pool().take(std::min(rounded, gpu::capabilities().max_binding_bytes));
}

struct PooledStorage : Storage {
  ~PooledStorage() {
    for (size_t i = 0; i <= later_parts.size(); ++i) pool().give_back(part(i));
  }
};

}  // namespace

int64_t part_bytes(int64_t bytes) {
  const int64_t most = gpu::capabilities().max_binding_bytes / kWidestQuad * kWidestQuad;
  return bytes <= most ? most : floor_pow2(most);
}

int64_t count_parts(int64_t bytes) { return std::max<int64_t>(ceil_div(bytes, part_bytes(bytes)), 1); }

StoragePtr pooled_storage(int64_t bytes) {
  const int64_t each = part_bytes(bytes);
  auto storage = std::make_shared<PooledStorage>();
  storage->buffer = take(std::min(bytes, each));
  for (int64_t done = each; done < bytes; done += each)
    storage->later_parts.push_back(take(std::min(bytes - done, each)));
  return storage;
}

}  // namespace weft::compile
