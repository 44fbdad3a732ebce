// Queues work, submits it, and turns the device's failures into exceptions.
#include <algorithm>
#include <cctype>

#include "base/fail.h"
#include "gpu/native/context.h"

namespace weft::gpu {

void Context::check() const {
  const char* error = weft_gpu_error(gpu);
  if (error == nullptr) return;
  std::string line = error;
  std::ranges::replace(line, '\n', ' ');
  line.erase(std::ranges::unique(line, [](char a, char b) { return a == ' ' && b == ' '; }).begin(), line.end());
  fail<DeviceError>("{} failed: {}", capabilities.info.name, line);
}

Object Context::adopt(WeftObject* object) const {
  Object owned(object);
  check();
  return owned;
}

WeftObject* Context::encoder() {
  if (!pending) pending = adopt(weft_gpu_encoder(gpu));
  return pending.get();
}

Submission Context::submit() {
  encoder();
  return adopt(weft_gpu_submit(gpu, pending.release()));
}

void Context::wait_for(const Submission& submission) const {
  weft_gpu_wait(gpu, submission.get());
  check();
}

void record(std::span<const DispatchPtr> dispatches, const WeftObject* queries, uint32_t first_query) {
  Context& device = context();
  std::vector<WeftDispatch> calls(dispatches.size());
  std::ranges::transform(dispatches, calls.begin(), &Dispatch::call);
  weft_gpu_dispatch(device.gpu, device.encoder(), calls.data(), calls.size(), queries, first_query);
}

void run(std::span<const DispatchPtr> dispatches) {
  const std::scoped_lock lock(context().mutex);
  if (!dispatches.empty() && !record_profiled(dispatches)) record(dispatches);
}

void copy(const Buffer& from, const Buffer& to, int64_t bytes) {
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  weft_gpu_copy(device.gpu, device.encoder(), from.object.get(), 0, to.object.get(), 0, bytes);
}

void write(const Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) {
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  flush();  // The write lands before the next submission, which must not hold earlier work.
  weft_gpu_write(device.gpu, buffer.object.get(), offset, bytes.data(), bytes.size());
}

void flush() {
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  if (device.pending) device.submit();
}

void wait() {
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  device.wait_for(device.submit());
}

}  // namespace weft::gpu
