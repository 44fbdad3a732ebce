// Times each kernel with the GPU's own timestamps.
#include <utility>

#include "base/fail.h"
#include "gpu/native/context.h"

namespace weft {
namespace gpu {
namespace {

constexpr uint32_t kQueriesPerSet = 4096;

struct TimedBatch {
  Object queries;
  std::vector<PipelinePtr> kernels;
};

std::vector<TimedBatch>* profile = nullptr;  // Set while a profile is taken. Guarded by the context's mutex.

void require_timestamps() {
  if (!capabilities().timestamps) fail<DeviceError>("{} cannot time kernels", capabilities().info.name);
}

double microseconds_between(uint64_t first_tick, uint64_t last_tick) {
  return static_cast<double>(last_tick - first_tick) * weft_gpu_tick_ns(context().gpu) / 1000;
}

std::vector<uint64_t> read_ticks(const Object& queries, size_t passes) {
  Context& device = context();
  std::vector<uint64_t> ticks(2 * passes);
  const auto bytes = std::as_writable_bytes(std::span(ticks));
  const BufferPtr resolved = create_buffer(bytes.size(), WEFT_BUFFER_QUERY);
  weft_gpu_resolve(device.gpu, device.encoder(), queries.get(), ticks.size(), resolved->object.get());
  finish_read(start_read(*resolved, bytes.size()), bytes);
  return ticks;
}

}  // namespace

bool record_profiled(std::span<const DispatchPtr> dispatches) {
  if (profile == nullptr) return false;
  Context& device = context();
  for (const DispatchPtr& dispatch : dispatches) {
    if (profile->empty() || 2 * profile->back().kernels.size() == kQueriesPerSet) {
      profile->push_back({device.adopt(weft_gpu_query_set(device.gpu, kQueriesPerSet))});
    }
    TimedBatch& batch = profile->back();
    record({&dispatch, 1}, batch.queries.get(), 2 * batch.kernels.size());
    batch.kernels.push_back(dispatch->bind_group->pipeline);
  }
  return true;
}

double microseconds_for(std::span<const DispatchPtr> dispatches) {
  require_timestamps();
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  const Object queries = device.adopt(weft_gpu_query_set(device.gpu, 2));
  device.record_queued();
  record(dispatches, queries.get());
  const std::vector<uint64_t> ticks = read_ticks(queries, 1);
  return microseconds_between(ticks[0], ticks[1]);
}

}  // namespace gpu

void start_profile() {
  gpu::Context& device = gpu::context();
  const std::scoped_lock lock(device.mutex);
  gpu::require_timestamps();
  device.record_queued();
  if (gpu::profile == nullptr) gpu::profile = new std::vector<gpu::TimedBatch>;
}

std::vector<KernelTime> finish_profile() {
  gpu::Context& device = gpu::context();
  const std::scoped_lock lock(device.mutex);
  device.record_queued();
  const std::unique_ptr<std::vector<gpu::TimedBatch>> batches(std::exchange(gpu::profile, nullptr));
  std::vector<KernelTime> times;
  if (!batches) return times;
  gpu::wait();
  uint64_t origin = 0;
  for (const gpu::TimedBatch& batch : *batches) {
    const std::vector<uint64_t> ticks = gpu::read_ticks(batch.queries, batch.kernels.size());
    if (times.empty()) origin = ticks[0];
    for (size_t i = 0; i < batch.kernels.size(); ++i) {
      times.push_back({batch.kernels[i]->name, gpu::microseconds_between(origin, ticks[2 * i]),
                       gpu::microseconds_between(ticks[2 * i], ticks[2 * i + 1])});
    }
  }
  return times;
}

}  // namespace weft
