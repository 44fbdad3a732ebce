#include "gpu/reads.h"

namespace weft::gpu {

bool can_finish(const ReadbackPtr& /*readback*/) { return true; }

size_t steps_during_read() { return 0; }

}  // namespace weft::gpu
