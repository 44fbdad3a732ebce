/* A small C ABI over wgpu. No call unwinds or aborts: a failure is kept for weft_gpu_error. */
#ifndef WEFT_GPU_BRIDGE_H
#define WEFT_GPU_BRIDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct WeftGpu WeftGpu;
typedef struct WeftObject WeftObject; /* A buffer, pipeline, bind group, encoder or query set. */

enum {
  WEFT_FEATURE_F16 = 1,
  WEFT_FEATURE_SUBGROUPS = 2,
  WEFT_FEATURE_MATRIX = 4,
  WEFT_FEATURE_IMMEDIATES = 8,
  WEFT_FEATURE_F64 = 16,
  WEFT_FEATURE_TIMESTAMPS = 32,
  WEFT_FEATURE_LIMITS = 64 /* The adapter's limits, not WebGPU's defaults. */
};

enum { WEFT_BUFFER_STORAGE, WEFT_BUFFER_UPLOAD, WEFT_BUFFER_READBACK, WEFT_BUFFER_UNIFORM, WEFT_BUFFER_QUERY };
enum { WEFT_REFUSAL_BYTES = 4096 };
enum { WEFT_BINDING_READ, WEFT_BINDING_WRITE, WEFT_BINDING_UNIFORM };

typedef struct {
  char name[256], driver[256], backend[16];
  uint32_t kind; /* Discrete, integrated, virtual, other, software: 0 to 4. */
  uint32_t features;
  uint32_t subgroup_min, subgroup_max;
  uint32_t matrix_size; /* The largest square f16 product with f32 sums, or 0. */
  uint32_t max_threads, max_workgroup_bytes, max_bindings, max_immediate_bytes;
  uint64_t max_binding_bytes, memory_bytes;
  uint32_t cores; /* 0 if unknown. */
} WeftAdapter;

typedef struct {
  const WeftObject* pipeline;
  const WeftObject* bind_group;
  const uint32_t* immediates;
  uint32_t immediate_bytes;
  uint32_t grid[2];
} WeftDispatch;

/* Describes an adapter as it would be opened with `allowed` features. False past the last one. */
bool weft_gpu_adapter(size_t index, uint32_t allowed, WeftAdapter* adapter);
/* Never null; see weft_gpu_error. The device lives until the process ends. */
WeftGpu* weft_gpu_open(size_t index, uint32_t allowed);
/* The first failure, or null. It stays, since all later results are in doubt. */
const char* weft_gpu_error(const WeftGpu* gpu);
void weft_gpu_release(WeftObject* object);

/* Null, and no lasting error, when memory runs out. Upload buffers start mapped. */
WeftObject* weft_gpu_buffer(const WeftGpu* gpu, uint64_t bytes, uint32_t kind);
/* A range of a buffer, which can be bound, copied and written as if it were one. */
WeftObject* weft_gpu_part(const WeftGpu* gpu, const WeftObject* buffer, uint64_t offset, uint64_t bytes);
/* With `checked`, array accesses and loops are bounded. With `refusal`, which has WEFT_REFUSAL_BYTES, an invalid shader
   gives null and a message there, and no lasting error. */
WeftObject* weft_gpu_pipeline(const WeftGpu* gpu, const char* name, const char* wgsl, const uint32_t* bindings,
                              size_t count, uint32_t immediate_bytes, bool checked, char* refusal);
WeftObject* weft_gpu_bind_group(const WeftGpu* gpu, const WeftObject* pipeline, const WeftObject* const* buffers,
                                size_t count);
WeftObject* weft_gpu_query_set(const WeftGpu* gpu, uint32_t count);

WeftObject* weft_gpu_encoder(const WeftGpu* gpu);
/* One compute pass. With `queries`, its start and end go to `first_query` and the next. */
void weft_gpu_dispatch(const WeftGpu* gpu, WeftObject* encoder, const WeftDispatch* dispatches, size_t count,
                       const WeftObject* queries, uint32_t first_query);
void weft_gpu_copy(const WeftGpu* gpu, WeftObject* encoder, const WeftObject* from, uint64_t from_offset,
                   const WeftObject* to, uint64_t to_offset, uint64_t bytes);
void weft_gpu_resolve(const WeftGpu* gpu, WeftObject* encoder, const WeftObject* queries, uint32_t count,
                      const WeftObject* to);
float weft_gpu_tick_ns(const WeftGpu* gpu);
/* Consumes the encoder, and returns the submission. */
WeftObject* weft_gpu_submit(const WeftGpu* gpu, WeftObject* encoder);
/* Waits for a submission, and for the maps that were asked for after it. */
void weft_gpu_wait(const WeftGpu* gpu, const WeftObject* submission);

/* Lands before the next submission. */
void weft_gpu_write(const WeftGpu* gpu, const WeftObject* buffer, uint64_t offset, const void* data, size_t bytes);
void weft_gpu_map(const WeftGpu* gpu, const WeftObject* buffer);
/* Copies into a mapped buffer. */
void weft_gpu_fill(const WeftGpu* gpu, const WeftObject* buffer, uint64_t offset, const void* data, size_t bytes);
void weft_gpu_unmap(const WeftGpu* gpu, const WeftObject* buffer);
/* Copies from the start of a mapped buffer, and unmaps it. */
void weft_gpu_drain(const WeftGpu* gpu, const WeftObject* buffer, void* data, size_t bytes);

#ifdef __cplusplus
}
#endif
#endif
