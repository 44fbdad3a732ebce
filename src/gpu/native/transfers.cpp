// Moves bulk data to the GPU, and results back, through staging buffers that are used again and again.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "base/numbers.h"
#include "gpu/native/context.h"
#include "gpu/reads.h"
#include "gpu/upload_pieces.h"

namespace weft::gpu {

struct Readback {
  BufferPtr staging;
  Submission submission;
};

namespace {

constexpr int64_t kPieceBytes = int64_t{2} << 20;
constexpr size_t kPiecesInFlight = 4;

struct Staging {
  std::deque<std::pair<BufferPtr, Submission>> uploads;  // Oldest first.
  std::multimap<int64_t, BufferPtr> idle_readbacks;      // By size.
};

/// Guarded by the context's mutex, and never freed, like the context.
Staging& staging() {
  static Staging& pools = *new Staging;
  return pools;
}

BufferPtr mapped_upload_buffer(Context& device) {
  const std::scoped_lock lock(device.mutex);
  auto& uploads = staging().uploads;
  if (uploads.size() < kPiecesInFlight) return create_buffer(kPieceBytes, WEFT_BUFFER_UPLOAD);
  const auto [buffer, submission] = std::move(uploads.front());
  uploads.pop_front();
  device.wait_for(submission);
  return buffer;
}

ReadbackPtr start_read_at(const Buffer& buffer, int64_t offset, int64_t bytes) {
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  const int64_t padded = round_up(std::max<int64_t>(bytes, 1), 16);
  const int64_t room = padded < kPieceBytes ? ceil_pow2(padded) : padded;  // Few sizes are kept.
  auto idle = staging().idle_readbacks.extract(room);
  const BufferPtr stage = idle ? idle.mapped() : create_buffer(room, WEFT_BUFFER_READBACK);
  weft_gpu_copy(device.gpu, device.encoder(), buffer.object.get(), offset, stage->object.get(), 0, padded);
  auto readback = std::make_shared<Readback>(stage, device.submit());
  weft_gpu_map(device.gpu, stage->object.get());
  return readback;
}

}  // namespace

void upload_pieces(const Buffer& buffer, int64_t offset, const std::function<std::span<const std::byte>()>& next) {
  Context& device = context();
  for (std::span<const std::byte> piece = next(); !piece.empty();) {
    const BufferPtr stage = mapped_upload_buffer(device);
    int64_t filled = 0;
    while (!piece.empty() && filled < kPieceBytes) {
      const int64_t count = std::min(kPieceBytes - filled, std::ssize(piece));
      weft_gpu_fill(device.gpu, stage->object.get(), filled, piece.data(), count);
      filled += count;
      piece = count < std::ssize(piece) ? piece.subspan(count) : next();
    }
    weft_gpu_unmap(device.gpu, stage->object.get());
    const std::scoped_lock lock(device.mutex);
    weft_gpu_copy(device.gpu, device.encoder(), stage->object.get(), 0, buffer.object.get(), offset, filled);
    staging().uploads.emplace_back(stage, device.submit());
    weft_gpu_map(device.gpu, stage->object.get());
    offset += filled;
  }
}

void end_uploads() {
  const std::scoped_lock lock(context().mutex);
  wait();
  staging().uploads.clear();
}

void upload(const Buffer& buffer, int64_t offset, std::span<const std::byte> bytes) {
  upload_pieces(buffer, offset, [&] { return std::exchange(bytes, {}); });
}

ReadbackPtr start_read(const Buffer& buffer, int64_t bytes) { return start_read_at(buffer, 0, bytes); }

void finish_read(const ReadbackPtr& readback, std::span<std::byte> bytes) {
  Context& device = context();
  const std::scoped_lock lock(device.mutex);
  const BufferPtr stage = std::move(readback->staging);
  device.wait_for(readback->submission);
  std::vector<std::byte> padded;  // Only whole words can be mapped.
  if (bytes.empty() || bytes.size() % 4 != 0) padded.resize(round_up(std::ssize(bytes) + 1, 4));
  const std::span<std::byte> into = padded.empty() ? bytes : padded;
  weft_gpu_drain(device.gpu, stage->object.get(), into.data(), into.size());
  device.check();
  if (!padded.empty()) std::copy_n(padded.begin(), bytes.size(), bytes.begin());
  if (stage->bytes <= kPieceBytes) staging().idle_readbacks.emplace(stage->bytes, stage);
}

void download(const Buffer& buffer, std::span<std::byte> bytes) {
  const int64_t size = std::ssize(bytes);
  std::deque<ReadbackPtr> in_flight;
  for (int64_t done = 0, started = 0; done < std::max<int64_t>(size, 1); done += kPieceBytes) {
    for (; started < std::max<int64_t>(size, 1) && in_flight.size() < kPiecesInFlight; started += kPieceBytes)
      in_flight.push_back(start_read_at(buffer, started, std::min(kPieceBytes, size - started)));
    finish_read(in_flight.front(), bytes.subspan(done, std::min(kPieceBytes, size - done)));
    in_flight.pop_front();
  }
}

}  // namespace weft::gpu
