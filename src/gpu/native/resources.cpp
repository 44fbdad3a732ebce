// Buffers, pipelines and prepared dispatches.
#include <cstdlib>

#include "base/fail.h"
#include "base/numbers.h"
#include "gpu/native/context.h"

namespace weft::gpu {

Buffer::~Buffer() {
  context().held_bytes -= counted_bytes;
  if (bound) forget_bind_groups(*this);
}

BufferPtr create_buffer(int64_t bytes, uint32_t kind) {
  Context& device = context();
  auto buffer = std::make_shared<Buffer>();
  buffer->bytes = round_up(std::max<int64_t>(bytes, 1), 16);
  buffer->object = Object(weft_gpu_buffer(device.gpu, buffer->bytes, kind));
  if (!buffer->object) {
    fail<DeviceError>("{} is out of memory: {} MiB more are needed beside the {} MiB in use",
                      device.capabilities.info.name, ceil_div(bytes, 1 << 20), device.held_bytes >> 20);
  }
  device.check();
  if (kind == WEFT_BUFFER_STORAGE) {
    buffer->counted_bytes = buffer->bytes;
    const int64_t held = device.held_bytes += buffer->bytes;
    const std::scoped_lock lock(device.mutex);
    device.peak_bytes = std::max<int64_t>(device.peak_bytes, held);
  }
  return buffer;
}

BufferPtr allocate(int64_t bytes) {
  const Capabilities& caps = capabilities();
  if (bytes > caps.max_binding_bytes) {
    fail<DeviceError>("an array of {} MiB is larger than the {} MiB that {} can bind", ceil_div(bytes, 1 << 20),
                      ceil_div(caps.max_binding_bytes, 1 << 20), caps.info.name);
  }
  return create_buffer(bytes, WEFT_BUFFER_STORAGE);
}

std::vector<BufferPtr> allocate_together(std::span<const int64_t> sizes) {
  constexpr int64_t kAlignment = 256;  // The most that a device may ask of a binding's offset.
  const int64_t most = std::min<int64_t>(capabilities().max_binding_bytes, INT32_MAX);
  std::vector<BufferPtr> parts;
  while (!sizes.empty()) {
    size_t count = 1;
    int64_t total = sizes[0];
    for (; count < sizes.size() && round_up(total, kAlignment) + sizes[count] <= most; ++count)
      total = round_up(total, kAlignment) + sizes[count];
    const BufferPtr whole = allocate(total);
    int64_t offset = 0;
    for (const int64_t bytes : sizes.first(count)) {
      const BufferPtr& part = parts.emplace_back(std::make_shared<Buffer>());
      part->bytes = round_up(bytes, 16);
      part->object = context().adopt(weft_gpu_part(context().gpu, whole->object.get(), offset, part->bytes));
      part->whole = whole;
      offset += round_up(bytes, kAlignment);
    }
    sizes = sizes.subspan(count);
  }
  return parts;
}

int64_t size_of(const Buffer& buffer) { return buffer.bytes; }

PipelinePtr compile(Shader shader) {
  static const bool checked = std::getenv("WEFT_CHECKED") != nullptr;
  auto pipeline = std::make_shared<Pipeline>();
  pipeline->name = shader.name;
  pipeline->object = std::async(std::launch::async, [&device = context(), shader = std::move(shader)] {
    std::vector<uint32_t> bindings;
    bindings.reserve(shader.writable.size() + 1);
    for (const bool writable : shader.writable) bindings.push_back(writable ? WEFT_BINDING_WRITE : WEFT_BINDING_READ);
    const bool immediates = device.capabilities.immediates;
    if (!immediates) bindings.push_back(WEFT_BINDING_UNIFORM);
    std::array<char, WEFT_REFUSAL_BYTES> refusal{};
    Object object = device.adopt(weft_gpu_pipeline(
        device.gpu, shader.name.c_str(), shader.wgsl.c_str(), bindings.data(), bindings.size(),
        immediates ? sizeof(Parameters) : 0, checked || shader.foreign, shader.foreign ? refusal.data() : nullptr));
    if (!object) throw Error(refusal.data());
    return object;
  });
  return pipeline;
}

DispatchPtr prepare(const PipelinePtr& pipeline, std::span<const BufferPtr> buffers, const Parameters& parameters,
                    int64_t workgroups, double operations) {
  const bool immediates = capabilities().immediates;
  auto dispatch = std::make_shared<Dispatch>();
  dispatch->bind_group = bind_group(pipeline, buffers, parameters);
  dispatch->buffers.assign(buffers.begin(), buffers.end());
  dispatch->parameters = parameters;
  dispatch->operations = operations;
  dispatch->call = {pipeline->object.get().get(),
                    dispatch->bind_group->object.get(),
                    dispatch->parameters.data(),
                    immediates ? uint32_t{sizeof(Parameters)} : 0,
                    {static_cast<uint32_t>(std::min(workgroups, kGridWidth)),
                     static_cast<uint32_t>(ceil_div(workgroups, kGridWidth))}};
  return dispatch;
}

}  // namespace weft::gpu

uint64_t weft::peak_gpu_bytes() { return gpu::context().peak_bytes; }
