#include "compile/memory.h"

#include <mutex>
#include <unordered_map>

#include "base/numbers.h"

namespace weft::compile {
namespace {

using graph::Node;

/// A small node must not take a large buffer, or the next large node would need another.
constexpr int64_t kMostWaste = 4;

/// Four sizes to each doubling, so that plans of slowly rising sizes do not each keep buffers of their own.
int64_t scratch_size(int64_t bytes) {
  const int64_t rounded = round_up(bytes, std::max<int64_t>(floor_pow2(bytes) / 4, 64));
  return count_parts(rounded) == 1 ? rounded : bytes;
}

/// Removes the smallest that holds `bytes`, if there is a fit. Parts depend on the size, so there it must be equal.
template <class T>
std::optional<T> take_fit(std::multimap<int64_t, T>& idle, int64_t bytes) {
  const auto fit = idle.lower_bound(bytes);
  if (fit == idle.end() || fit->first > kMostWaste * std::max<int64_t>(bytes, 64)) return {};
  if (count_parts(fit->first) > 1 && fit->first != bytes) return {};
  return std::move(idle.extract(fit).mapped());
}

/// Appends a different storage for each size, from among the scratch that is alive where one fits.
void add_scratch(std::span<const int64_t> sizes, std::vector<StoragePtr>& storages) {
  static std::mutex mutex;
  static std::vector<std::pair<int64_t, std::weak_ptr<Storage>>> alive;
  const std::scoped_lock lock(mutex);
  std::multimap<int64_t, StoragePtr> idle;
  std::erase_if(alive, [&](const auto& entry) {
    const StoragePtr storage = entry.second.lock();
    if (storage) idle.emplace(entry.first, storage);
    return !storage;
  });
  for (const int64_t bytes : sizes) {
    const std::optional<StoragePtr> fit = take_fit(idle, bytes);
    const StoragePtr& storage = storages.emplace_back(fit ? *fit : pooled_storage(bytes));
    if (!fit) alive.emplace_back(bytes, storage);
  }
}

}  // namespace

MemoryPlan::MemoryPlan(std::span<Kernel> kernels, std::span<const graph::NodePtr> graph_outputs,
                       std::span<const StoragePtr> sources) {
  std::unordered_map<const void*, size_t> places;  // Of sources' storages, and of other nodes.
  for (const StoragePtr& source : sources) places.emplace(source.get(), places.size());
  const auto owner = [](const Node* node) -> const void* {
    if (node->is<graph::Source>()) return node->as<graph::Source>().storage.get();
    return node;
  };
  for (const graph::NodePtr& output : graph_outputs) {
    const Node* node = buffer_owner(output.get());
    const auto [entry, fresh] = places.emplace(owner(node), places.size());
    if (fresh) output_bytes_.push_back(node->bytes());
    outputs.push_back(entry->second);
  }

  std::unordered_map<const Node*, const Kernel*> last_user;
  for (const Kernel& kernel : kernels) {
    for (const Binding& binding : kernel.bindings) {
      if (!places.contains(owner(binding.node))) last_user[binding.node] = &kernel;
    }
  }
  const size_t first_scratch = places.size();
  std::multimap<int64_t, size_t> idle;
  for (Kernel& kernel : kernels) {
    for (auto& [node, part, place] : kernel.bindings) {
      const auto [entry, fresh] = places.emplace(owner(node), first_scratch + scratch_bytes_.size());
      if (const std::optional<size_t> fit = fresh ? take_fit(idle, node->bytes()) : std::nullopt) {
        entry->second = *fit;
      } else if (fresh) {
        scratch_bytes_.push_back(scratch_size(node->bytes()));
      }
      place = entry->second;
    }
    for (const auto& [node, part, place] : kernel.bindings) {
      const auto last = last_user.find(node);
      if (last == last_user.end() || last->second != &kernel) continue;
      idle.emplace(scratch_bytes_[place - first_scratch], place);
      last_user.erase(last);
    }
  }
}

std::vector<StoragePtr> MemoryPlan::storages(std::span<const StoragePtr> sources) const {
  std::vector<StoragePtr> all;
  all.reserve(sources.size() + output_bytes_.size() + scratch_bytes_.size());
  all.assign(sources.begin(), sources.end());
  for (const int64_t bytes : output_bytes_) all.push_back(pooled_storage(bytes));
  if (!scratch_bytes_.empty()) add_scratch(scratch_bytes_, all);
  return all;
}

}  // namespace weft::compile
