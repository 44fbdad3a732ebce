// The cache of bind groups. An entry goes with the first of its buffers, whose memory it would otherwise hold.
#include <algorithm>
#include <unordered_map>

#include "gpu/native/context.h"

namespace weft::gpu {
namespace {

constexpr size_t kMostCached = 4096;

/// The addresses of the pipeline and the buffers, and then any parameters that are in a uniform buffer.
using Key = std::vector<uintptr_t>;

struct HashOfKey {
  size_t operator()(const Key& key) const {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), key.size() * sizeof key[0]});
  }
};

struct Cache {
  std::mutex mutex;
  std::unordered_map<Key, std::shared_ptr<const BindGroup>, HashOfKey> groups;
};

Cache& cache() {
  static Cache& instance = *new Cache;  // Never freed, like the context.
  return instance;
}

uintptr_t address_of(const void* object) { return reinterpret_cast<uintptr_t>(object); }

std::shared_ptr<const BindGroup> create(const PipelinePtr& pipeline, std::span<const BufferPtr> buffers,
                                        const Parameters& parameters) {
  Context& device = context();
  auto group = std::make_shared<BindGroup>(pipeline);
  std::vector<const WeftObject*> objects;
  objects.reserve(buffers.size() + 1);
  for (const BufferPtr& buffer : buffers) {
    buffer->bound = true;
    objects.push_back(buffer->object.get());
  }
  if (!device.capabilities.immediates) {
    group->parameters = create_buffer(sizeof parameters, WEFT_BUFFER_UNIFORM);
    objects.push_back(group->parameters->object.get());
    weft_gpu_write(device.gpu, objects.back(), 0, parameters.data(), sizeof parameters);
  }
  const WeftObject* compiled = pipeline->object.get().get();
  group->object = device.adopt(weft_gpu_bind_group(device.gpu, compiled, objects.data(), objects.size()));
  return group;
}

}  // namespace

std::shared_ptr<const BindGroup> bind_group(const PipelinePtr& pipeline, std::span<const BufferPtr> buffers,
                                            const Parameters& parameters) {
  thread_local Key key;
  key.assign(1, address_of(pipeline.get()));
  for (const BufferPtr& buffer : buffers) key.push_back(address_of(buffer.get()));
  if (!capabilities().immediates) key.insert(key.end(), parameters.begin(), parameters.end());

  auto& [mutex, groups] = cache();
  std::unique_lock lock(mutex);
  if (const auto found = groups.find(key); found != groups.end()) return found->second;
  lock.unlock();  // The pipeline may still be compiling.
  const std::shared_ptr<const BindGroup> group = create(pipeline, buffers, parameters);
  lock.lock();
  if (groups.size() == kMostCached) groups.clear();
  return groups[key] = group;
}

void forget_bind_groups(const Buffer& buffer) {
  const std::scoped_lock lock(cache().mutex);
  std::erase_if(cache().groups,
                [&](const auto& entry) { return std::ranges::count(entry.first, address_of(&buffer)) > 0; });
}

}  // namespace weft::gpu
