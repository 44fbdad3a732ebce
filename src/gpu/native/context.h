// The open wgpu device, and the objects behind the handles of gpu/device.h.
#pragma once

#include <weft_gpu_bridge.h>

#include <atomic>
#include <future>
#include <mutex>

#include "gpu/device.h"

namespace weft::gpu {

struct Release {
  void operator()(WeftObject* object) const { weft_gpu_release(object); }
};
using Object = std::unique_ptr<WeftObject, Release>;
using Submission = std::shared_ptr<WeftObject>;

struct Buffer {
  Object object;
  int64_t bytes = 0;
  int64_t counted_bytes = 0;  ///< Its share of the GPU's own memory.
  BufferPtr whole;            ///< The buffer that it is a part of, if any.
  std::atomic<bool> bound = false;
  ~Buffer();
};

struct Pipeline {
  std::string name;
  std::shared_future<Object> object;
};

struct BindGroup {
  PipelinePtr pipeline;
  Object object;
  BufferPtr parameters;  ///< On a device without immediates.
};

struct Dispatch {
  std::shared_ptr<const BindGroup> bind_group;
  std::vector<BufferPtr> buffers;
  Parameters parameters;
  WeftDispatch call;
  double operations = 0;
};

struct Context {
  WeftGpu* gpu = nullptr;
  size_t adapter = 0;
  Capabilities capabilities;
  std::atomic<int64_t> held_bytes = 0;
  std::atomic<int64_t> peak_bytes = 0;

  std::mutex queue_mutex;
  std::vector<DispatchPtr> queued;  ///< Not yet recorded. They come after all that is in `pending`.

  /// Guards the rest. Held for waits too: one thread's wait may finish another's map.
  std::recursive_mutex mutex;
  Object pending;  ///< The encoder of work not yet submitted.
  double pending_operations = 0;
  Submission checkpoint;  ///< What flush_soon() waits for next.

  /// Throws DeviceError if anything has failed.
  void check() const;
  /// Takes ownership of what a bridge call returned, once that call is known to have worked.
  Object adopt(WeftObject* object) const;
  /// Records what is queued, and submits as often as keeps each submission short.
  void record_queued();
  /// Where work goes that follows all that is queued.
  WeftObject* encoder();
  Submission submit();
  void wait_for(const Submission& submission) const;
};

/// Opens the best adapter if none is open yet.
Context& context();

[[nodiscard]] BufferPtr create_buffer(int64_t bytes, uint32_t kind);

/// From a cache, since making one costs more than a small kernel.
[[nodiscard]] std::shared_ptr<const BindGroup> bind_group(const PipelinePtr& pipeline,
                                                          std::span<const BufferPtr> buffers,
                                                          const Parameters& parameters);
void forget_bind_groups(const Buffer& buffer);

/// Records one pass, ahead of what is queued. With `queries`, its start and end are timed into `first_query` and the
/// next.
void record(std::span<const DispatchPtr> dispatches, const WeftObject* queries = nullptr, uint32_t first_query = 0);

/// Records the dispatches between timestamps. Does nothing, and returns false, unless a profile is being taken.
bool record_profiled(std::span<const DispatchPtr> dispatches);

}  // namespace weft::gpu
