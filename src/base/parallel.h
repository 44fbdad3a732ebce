#pragma once

#include <cstdint>
#include <functional>

namespace weft {

/// Calls `work(i)` for each i below `count`, on several threads. Rethrows the first exception.
void parallel_for(int64_t count, const std::function<void(int64_t)>& work);

}  // namespace weft
