// The narrow interface between weft and WebGPU. Work is queued in call order; only reads and wait() block.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/capabilities.h"

namespace weft::gpu {

struct Buffer;
struct Pipeline;
struct Dispatch;
struct Readback;
using BufferPtr = std::shared_ptr<Buffer>;
using PipelinePtr = std::shared_ptr<Pipeline>;
using DispatchPtr = std::shared_ptr<Dispatch>;
using ReadbackPtr = std::shared_ptr<Readback>;

/// Words that reach a shader as immediates, or else as a uniform buffer after its other bindings.
using Parameters = std::array<uint32_t, 16>;

struct Shader {
  std::string name;
  std::string wgsl;            ///< The entry point is `main`.
  std::vector<bool> writable;  ///< For each storage binding.
  /// Not weft's own. It is always checked, and if it is invalid prepare() throws Error and the device carries on.
  bool foreign = false;
};

/// Opens the best adapter if none is open yet.
[[nodiscard]] const Capabilities& capabilities();

/// Zeroed, and padded to 16 bytes. Throws DeviceError, with the sizes, when memory runs out.
[[nodiscard]] BufferPtr allocate(int64_t bytes);
/// The same for buffers that shaders only read, and that are freed at about the same time. They lie end to end in a few
/// allocations, so that no memory is lost between them.
[[nodiscard]] std::vector<BufferPtr> allocate_together(std::span<const int64_t> sizes);
[[nodiscard]] int64_t size_of(const Buffer& buffer);

/// Starts compiling on another thread.
[[nodiscard]] PipelinePtr compile(Shader shader);

/// Everything that one dispatch needs, made once and run many times. Waits for the pipeline. More workgroups than an
/// axis holds are folded into rows of kGridWidth, and the shader must skip the surplus. `operations` is a rough count,
/// by which submissions are kept short.
[[nodiscard]] DispatchPtr prepare(const PipelinePtr& pipeline, std::span<const BufferPtr> buffers,
                                  const Parameters& parameters, int64_t workgroups, double operations = 0);
inline constexpr int64_t kGridWidth = 32768;

/// No other thread's work comes between these.
void run(std::span<const DispatchPtr> dispatches);
void copy(const Buffer& from, const Buffer& to, int64_t bytes);

/// For a few bytes that change between runs. Offset and size are multiples of 4.
void write(const Buffer& buffer, int64_t offset, std::span<const std::byte> bytes);

/// For bulk data, from any thread, through a bounded amount of staging memory. Offset and size are multiples of 4.
void upload(const Buffer& buffer, int64_t offset, std::span<const std::byte> bytes);

/// Submits the queued work, and a copy of the buffer's first `bytes` toward the host.
[[nodiscard]] ReadbackPtr start_read(const Buffer& buffer, int64_t bytes);

/// Waits for that copy. Throws DeviceError if any work so far has failed.
void finish_read(const ReadbackPtr& readback, std::span<std::byte> bytes);

/// Runs the dispatches after the queued work, waits, and tells how long they took on the GPU's clock.
[[nodiscard]] double microseconds_for(std::span<const DispatchPtr> dispatches);

/// Submits the queued work.
void flush();

/// Has the queued work submitted shortly, with any that joins it. This costs the caller next to nothing, but for a wait
/// now and then that keeps the queue from growing without bound.
void flush_soon();

/// Submits the queued work, and waits for all of it.
void wait();

}  // namespace weft::gpu
