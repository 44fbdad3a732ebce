#include "api/tuning.h"

#include <fmt/format.h>

#include "kernels/tunings.h"

namespace weft::api {

bool is_tuned(std::string_view model) { return kernels::is_remembered(fmt::format("model {}", model)); }

void tune(std::string_view model, generate::Scheduler& scheduler) {
  constexpr int64_t kPrompt = 512;
  const std::string kind = current_device().kind;
  const size_t candidates = kind == "software" ? 2 : 8;
  scheduler.tune({.depth = std::min<int64_t>(kPrompt / 2, scheduler.context() - 1)}, candidates);
  // A long step can take seconds on other kinds of device.
  if (kind == "discrete" && scheduler.context() >= kPrompt) scheduler.tune({.tokens = kPrompt}, candidates);
  kernels::remember(fmt::format("model {}", model), "tuned");
}

}  // namespace weft::api
