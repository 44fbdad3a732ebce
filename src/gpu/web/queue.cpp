// Hands work to the host, a whole list of dispatches at a time.
#include <utility>

#include "base/not_yet.h"
#include "gpu/reads.h"
#include "gpu/upload_pieces.h"
#include "gpu/web/host.h"

WEFT_GPU_HOST(void, dispatch, const void* dispatches, size_t count)
WEFT_GPU_HOST(void, copy, const void* from, const void* to, double bytes)
WEFT_GPU_HOST(void, write, const void* buffer, double offset, const void* bytes, size_t size)
WEFT_GPU_HOST(void, submit, bool heavy)
WEFT_GPU_HOST(void, startRead, const void* readback, const void* buffer, double bytes)
WEFT_GPU_HOST(bool, hasArrived, const void* readback)
WEFT_GPU_HOST(void, finishRead, const void* readback, void* bytes, size_t size)
WEFT_GPU_HOST(int, stepsDuringRead, void)
WEFT_GPU_HOST(void, flushSoon, void)

namespace weft::gpu {
namespace {

/// The most work for one submission. The page's drawing waits its turn behind it.
double most_operations() { return capabilities().info.kind == "discrete" ? 4e11 : 4e10; }

/// The host keeps only a few submissions of this much work on the GPU at once.
bool is_heavy(double operations) { return operations > most_operations() / 4; }

std::vector<DispatchPtr> queued;  // Not yet handed over.
double unsubmitted_operations = 0, unread_operations = 0, latest_step_operations = 0;

void hand_over() {
  static std::vector<const Dispatch*> list;
  list.clear();
  for (const DispatchPtr& dispatch : queued) list.push_back(dispatch.get());
  if (!list.empty()) host_dispatch(list.data(), list.size());
  queued.clear();
}

}  // namespace

void run(std::span<const DispatchPtr> dispatches) {
  const double most = most_operations();
  for (const DispatchPtr& dispatch : dispatches) {
    if (unsubmitted_operations >= most) flush();
    queued.push_back(dispatch);
    unsubmitted_operations += dispatch->operations;
    unread_operations += dispatch->operations;
  }
}

void copy(const Buffer& from, const Buffer& to, int64_t bytes) {
  hand_over();
  host_copy(&from, &to, static_cast<double>(bytes));
}

void write(const Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) {
  flush();  // The write lands before the next submission, which must not hold earlier work.
  host_write(&buffer, static_cast<double>(offset), bytes.data(), bytes.size());
}

void upload(const Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) { write(buffer, offset, bytes); }

void upload_pieces(const Buffer& buffer, int64_t offset, const std::function<std::span<const std::byte>()>& next) {
  for (std::span<const std::byte> piece = next(); !piece.empty(); piece = next()) {
    write(buffer, offset, piece);
    offset += std::ssize(piece);
  }
}

void end_uploads() {}  // The browser owns the staging memory.

ReadbackPtr start_read(const Buffer& buffer, int64_t bytes) {
  hand_over();
  auto readback = std::make_shared<Readback>();
  host_startRead(readback.get(), &buffer, static_cast<double>(bytes));
  flush();
  latest_step_operations = std::exchange(unread_operations, 0);
  return readback;
}

bool can_finish(const ReadbackPtr& readback) { return host_hasArrived(readback.get()); }

size_t steps_during_read() { return is_heavy(latest_step_operations) ? 0 : host_stepsDuringRead(); }

void finish_read(const ReadbackPtr& readback, std::span<std::byte> bytes) {
  if (!can_finish(readback)) throw NotYet();
  host_finishRead(readback.get(), bytes.data(), bytes.size());
}

void download(const Buffer& buffer, std::span<std::byte> bytes) {
  finish_read(start_read(buffer, std::ssize(bytes)), bytes);
}

void flush() {
  hand_over();
  host_submit(is_heavy(std::exchange(unsubmitted_operations, 0)));
}

void flush_soon() {
  constexpr size_t kMostQueued = 256;
  queued.size() < kMostQueued ? host_flushSoon() : flush();
}

// The engine waits only to let memory go, which a submission does here.
void wait() { flush(); }

}  // namespace weft::gpu
