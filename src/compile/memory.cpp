#include "compile/memory.h"

#include <mutex>

#include "base/numbers.h"

namespace weft::compile {
namespace {

using graph::Node;

/// A small node must not take a large buffer, or the next large node would need another.
constexpr int64_t kMostWaste = 4;

class Scratch {
 public:
  Scratch() {
    std::erase_if(shared(), [&](const std::weak_ptr<Storage>& entry) {
      StoragePtr storage = entry.lock();
      if (storage) give_back(storage);
      return !storage;
    });
  }

  StoragePtr take(int64_t bytes) {
    const auto fit = idle_.lower_bound(bytes);
    if (fit != idle_.end() && fit->first <= kMostWaste * std::max<int64_t>(bytes, 16))
      return idle_.extract(fit).mapped();
    // Two sizes to each doubling, so that plans of slowly rising sizes do not each keep buffers of their own.
    const int64_t rounded = round_up(bytes, std::max<int64_t>(floor_pow2(bytes) / 2, 1));
    auto storage =
        std::make_shared<Storage>(gpu::allocate(rounded <= gpu::capabilities().max_binding_bytes ? rounded : bytes));
    shared().push_back(storage);
    return storage;
  }

  void give_back(const StoragePtr& storage) { idle_.emplace(gpu::size_of(*storage->buffer), storage); }

 private:
  static std::vector<std::weak_ptr<Storage>>& shared() {
    static std::vector<std::weak_ptr<Storage>> buffers;
    return buffers;
  }

  static inline std::mutex mutex;
  std::scoped_lock<std::mutex> lock_{mutex};
  std::multimap<int64_t, StoragePtr> idle_;
};

}  // namespace

std::unordered_map<const Node*, StoragePtr> plan_memory(std::span<const Kernel> kernels,
                                                        std::span<const graph::NodePtr> outputs) {
  std::unordered_map<const Node*, StoragePtr> storages;
  const auto keep = [&](const Node* node) {
    StoragePtr& storage = storages[node];
    if (storage) return;
    storage = node->is<graph::Source>() ? node->as<graph::Source>().storage
                                        : std::make_shared<Storage>(gpu::allocate(node->bytes()));
  };
  for (const graph::NodePtr& output : outputs) keep(buffer_owner(output.get()));

  std::unordered_map<const Node*, const Kernel*> last_user;
  for (const Kernel& kernel : kernels) {
    for (const Node* node : kernel.buffers) {
      if (node->is<graph::Source>()) keep(node);
      if (!storages.contains(node)) last_user[node] = &kernel;
    }
  }
  Scratch scratch;
  for (const Kernel& kernel : kernels) {
    for (const Node* node : kernel.buffers) {
      if (!storages.contains(node)) storages[node] = scratch.take(node->bytes());
    }
    for (const Node* node : kernel.buffers) {
      const auto last = last_user.find(node);
      if (last == last_user.end() || last->second != &kernel) continue;
      scratch.give_back(storages[node]);
      last_user.erase(last);
    }
  }
  return storages;
}

}  // namespace weft::compile
