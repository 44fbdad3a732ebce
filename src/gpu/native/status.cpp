#include "gpu/status.h"

#include "gpu/native/context.h"

namespace weft::gpu {

void check() { context().check(); }

int64_t held_bytes() { return context().held_bytes; }

}  // namespace weft::gpu
