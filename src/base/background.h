// Work that runs beside its caller, or in a browser, which gives weft one thread, after it.
#pragma once

#include <cstdint>
#include <functional>
#include <future>

namespace weft {

/// The policy for std::async.
[[nodiscard]] std::launch in_background();

/// As parallel_for(), and then calls `done`. In a browser, work on bytes of a file that have yet to arrive is put off
/// until after this returns, and so is `done`. It may be started more than once.
void parallel_for_then(int64_t count, std::function<void(int64_t)> work, std::function<void()> done);

}  // namespace weft
