// Queues work, submits it, and turns the device's failures into exceptions.
#include <algorithm>
#include <cctype>
#include <thread>
#include <utility>

#include "base/fail.h"
#include "gpu/native/context.h"

namespace weft::gpu {
namespace {

/// Less work than this is not worth a submission of its own.
constexpr double kLeastToSplit = 2.5e10;
/// Once in this many calls, flush_soon() waits for the work from before the last time that it did.
constexpr uint64_t kCallsBetweenWaits = 1024;
/// A long queue of small dispatches goes in pieces, so that the GPU runs one while the host records the next.
constexpr int64_t kLongQueue = 512, kPieceOfLongQueue = 128;

/// The most work for one submission. Drivers reset a GPU whose submission takes about two seconds.
double most_operations() { return capabilities().info.kind == "discrete" ? 5e11 : 1e11; }

double operations_of(std::span<const DispatchPtr> dispatches) {
  double total = 0;
  for (const DispatchPtr& dispatch : dispatches) total += dispatch->operations;
  return total;
}

WeftObject* open_encoder(Context& device) {
  if (!device.pending) device.pending = device.adopt(weft_gpu_encoder(device.gpu));
  return device.pending.get();
}

Submission submit_recorded(Context& device) {
  open_encoder(device);
  device.pending_operations = 0;
  return device.adopt(weft_gpu_submit(device.gpu, device.pending.release()));
}

/// A thread that records and submits, so that many small operations share a submission and the caller pays for none.
class Submitter {
 public:
  /// Runs before the driver shuts down, which was loaded earlier.
  ~Submitter() {
    stopped_ = true;
    wake();
    thread_.join();
  }

  void wake() {
    if (!wanted_.exchange(true)) wanted_.notify_one();
  }

 private:
  void work() {
    while (!stopped_) {
      wanted_.wait(false);
      std::this_thread::sleep_for(std::chrono::microseconds(20));
      wanted_ = false;
      try {
        if (!stopped_) flush();
      } catch (const DeviceError&) {
        return;  // The failure stays with the device, and the next wait reports it.
      }
    }
  }

  std::atomic<bool> wanted_ = false, stopped_ = false;
  std::thread thread_{[this] { work(); }};
};

}  // namespace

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

void Context::record_queued() {
  std::vector<DispatchPtr> batch;
  {
    const std::scoped_lock lock(queue_mutex);
    batch.swap(queued);
    queued.reserve(batch.size());
  }
  // The first submission of long work is short, so that the GPU starts while the host records the rest.
  const double total = operations_of(batch);
  double limit = std::min(most_operations(), total > kLeastToSplit ? total / 5 : most_operations());
  for (auto first = batch.begin(); first != batch.end();) {
    if (first != batch.begin() || pending_operations >= limit) {
      submit_recorded(*this);
      limit = most_operations();
    }
    auto last = first;
    const auto end =
        std::ssize(batch) > kLongQueue ? first + std::min(kPieceOfLongQueue, batch.end() - first) : batch.end();
    while (last != end && pending_operations < limit) pending_operations += (*last++)->operations;
    if (!record_profiled({first, last})) record({first, last});
    first = last;
  }
}

WeftObject* Context::encoder() {
  record_queued();
  return open_encoder(*this);
}

Submission Context::submit() {
  record_queued();
  return submit_recorded(*this);
}

void Context::wait_for(const Submission& submission) const {
  weft_gpu_wait(gpu, submission.get());
  check();
}

void record(std::span<const DispatchPtr> dispatches, const WeftObject* queries, uint32_t first_query) {
  Context& device = context();
  std::vector<WeftDispatch> calls(dispatches.size());
  std::ranges::transform(dispatches, calls.begin(), &Dispatch::call);
  weft_gpu_dispatch(device.gpu, open_encoder(device), calls.data(), calls.size(), queries, first_query);
}

void run(std::span<const DispatchPtr> dispatches) {
  Context& device = context();
  {
    const std::scoped_lock lock(device.queue_mutex);
    device.queued.insert(device.queued.end(), dispatches.begin(), dispatches.end());
  }
  if (operations_of(dispatches) <= kLeastToSplit) return;
  const std::scoped_lock lock(device.mutex);
  device.record_queued();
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
  device.record_queued();
  if (device.pending) submit_recorded(device);
}

void flush_soon() {
  static Submitter submitter;
  static std::atomic<uint64_t> calls = 0;
  if (++calls % kCallsBetweenWaits != 0) return submitter.wake();
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  if (const Submission earlier = std::exchange(device.checkpoint, device.submit())) device.wait_for(earlier);
}

void wait() {
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  device.wait_for(device.submit());
}

}  // namespace weft::gpu
