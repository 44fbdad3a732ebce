#pragma once

namespace weft {

/// Thrown in a browser, where nothing may block, in place of a wait. The host waits, and makes the same call again.
/// It is no std::exception, so that nothing takes it for a failure.
struct NotYet {};

}  // namespace weft
