#include "base/background.h"

#include "base/parallel.h"

namespace weft {

std::launch in_background() { return std::launch::async; }

// NOLINTNEXTLINE(performance-unnecessary-value-param): a browser keeps them.
void parallel_for_then(int64_t count, std::function<void(int64_t)> work, std::function<void()> done) {
  parallel_for(count, work);
  done();
}

}  // namespace weft
