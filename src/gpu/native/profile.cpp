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

std::vector<uint64_t> read_ticks(const TimedBatch& batch) {
  Context& device = context();
  std::vector<uint64_t> ticks(2 * batch.kernels.size());
  const auto bytes = std::as_writable_bytes(std::span(ticks));
  const BufferPtr resolved = create_buffer(bytes.size(), WEFT_BUFFER_QUERY);
  weft_gpu_resolve(device.gpu, device.encoder(), batch.queries.get(), ticks.size(), resolved->object.get());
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
    weft_gpu_dispatch(device.gpu, device.encoder(), &dispatch->call, 1, batch.queries.get(), 2 * batch.kernels.size());
    batch.kernels.push_back(dispatch->pipeline);
  }
  return true;
}

}  // namespace gpu

void start_profile() {
  gpu::Context& device = gpu::context();
  const std::scoped_lock lock(device.mutex);
  if (!device.capabilities.timestamps) fail<DeviceError>("{} cannot time kernels", device.capabilities.info.name);
  if (gpu::profile == nullptr) gpu::profile = new std::vector<gpu::TimedBatch>;
}

std::vector<KernelTime> finish_profile() {
  gpu::Context& device = gpu::context();
  const std::scoped_lock lock(device.mutex);
  const std::unique_ptr<std::vector<gpu::TimedBatch>> batches(std::exchange(gpu::profile, nullptr));
  std::vector<KernelTime> times;
  if (!batches) return times;
  gpu::wait();
  const double tick_us = weft_gpu_tick_ns(device.gpu) / 1000.0;
  uint64_t origin = 0;
  for (const gpu::TimedBatch& batch : *batches) {
    const std::vector<uint64_t> ticks = gpu::read_ticks(batch);
    if (times.empty()) origin = ticks[0];
    for (size_t i = 0; i < batch.kernels.size(); ++i) {
      const auto since = [&](uint64_t from, uint64_t to) { return static_cast<double>(to - from) * tick_us; };
      times.push_back({batch.kernels[i]->name, since(origin, ticks[2 * i]), since(ticks[2 * i], ticks[2 * i + 1])});
    }
  }
  return times;
}

}  // namespace weft
