// The device, buffers, pipelines and prepared dispatches.
#include <algorithm>

#include "base/fail.h"
#include "base/not_yet.h"
#include "base/numbers.h"
#include "gpu/status.h"
#include "gpu/web/host.h"

WEFT_GPU_HOST(void, createBuffer, const void* buffer, double bytes)
WEFT_GPU_HOST(void, createPipeline, const void* pipeline, const char* name, const char* wgsl, const char* writable,
              bool foreign)
WEFT_GPU_HOST(bool, readVerdict, const void* pipeline, char* refusal, size_t room)
WEFT_GPU_HOST(void, createDispatch, const void* dispatch, const void* pipeline, const void* buffers, size_t count,
              const void* parameters, int columns, int rows)
WEFT_GPU_HOST(void, release, const void* object)

namespace weft::gpu {
namespace {

Capabilities device;
int64_t bytes_in_buffers = 0;

}  // namespace

void open_hosted(Capabilities capabilities) { device = std::move(capabilities); }

const Capabilities& capabilities() { return device; }

int64_t held_bytes() { return bytes_in_buffers; }

Buffer::~Buffer() {
  bytes_in_buffers -= bytes;
  host_release(this);
}
Pipeline::~Pipeline() { host_release(this); }
Dispatch::~Dispatch() { host_release(this); }
Readback::~Readback() { host_release(this); }

// A browser tells only later that memory ran out, and then the host reports it.
BufferPtr allocate(int64_t bytes) {
  if (bytes > device.max_binding_bytes) {
    fail<DeviceError>("an array of {} MiB is larger than the {} MiB that {} can bind", ceil_div(bytes, 1 << 20),
                      ceil_div(device.max_binding_bytes, 1 << 20), device.info.name);
  }
  auto buffer = std::make_shared<Buffer>();
  buffer->bytes = round_up(std::max<int64_t>(bytes, 1), 16);
  bytes_in_buffers += buffer->bytes;
  host_createBuffer(buffer.get(), static_cast<double>(buffer->bytes));
  return buffer;
}

std::vector<BufferPtr> allocate_together(std::span<const int64_t> sizes) {
  std::vector<BufferPtr> buffers(sizes.size());
  std::ranges::transform(sizes, buffers.begin(), allocate);
  return buffers;
}

int64_t size_of(const Buffer& buffer) { return buffer.bytes; }

PipelinePtr compile(Shader shader) {
  auto pipeline = std::make_shared<Pipeline>();
  pipeline->foreign = shader.foreign;
  std::string access;
  for (const bool writable : shader.writable) access += writable ? 'w' : 'r';
  host_createPipeline(pipeline.get(), shader.name.c_str(), shader.wgsl.c_str(), access.c_str(), shader.foreign);
  return pipeline;
}

// The host holds back work whose pipeline is still compiling. Only a user's shader must be known to be valid by now.
DispatchPtr prepare(const PipelinePtr& pipeline, std::span<const BufferPtr> buffers, const Parameters& parameters,
                    int64_t workgroups, double operations) {
  if (pipeline->foreign) {
    std::array<char, 2048> refusal{};
    if (!host_readVerdict(pipeline.get(), refusal.data(), refusal.size() - 1)) throw NotYet();
    if (refusal[0] != 0) throw Error(refusal.data());
  }
  auto dispatch = std::make_shared<Dispatch>();
  dispatch->pipeline = pipeline;
  dispatch->buffers.assign(buffers.begin(), buffers.end());
  dispatch->operations = operations;
  std::vector<const Buffer*> bound(buffers.size());
  std::ranges::transform(buffers, bound.begin(), &BufferPtr::get);
  host_createDispatch(dispatch.get(), pipeline.get(), bound.data(), bound.size(), parameters.data(),
                      static_cast<int>(std::min(workgroups, kGridWidth)),
                      static_cast<int>(ceil_div(workgroups, kGridWidth)));
  return dispatch;
}

}  // namespace weft::gpu

namespace weft {

DeviceInfo current_device() { return gpu::capabilities().info; }

void use_device(std::string_view /*choice*/) { fail<DeviceError>("a browser chooses its adapter itself"); }

}  // namespace weft
