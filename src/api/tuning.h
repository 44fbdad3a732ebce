// Tunes a language model's usual steps, once for each GPU.
#pragma once

#include "generate/scheduler.h"

namespace weft::api {

/// `model` tells this model, as it was loaded, from others.
[[nodiscard]] bool is_tuned(std::string_view model);
void tune(std::string_view model, generate::Scheduler& scheduler);

}  // namespace weft::api
