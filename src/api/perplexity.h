#pragma once

#include <weft/model.h>

#include "generate/scheduler.h"

namespace weft::api {

/// Scores the second half of each whole chunk of `ids`, with `bos`, if set, in place of the chunk's first token.
[[nodiscard]] Perplexity measure_perplexity(generate::Scheduler& scheduler, std::span<const int32_t> ids,
                                            std::optional<int32_t> bos, const PerplexityOptions& options);

}  // namespace weft::api
