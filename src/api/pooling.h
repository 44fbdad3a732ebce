#pragma once

#include <span>

#include "formats/sentence_settings.h"

namespace weft::api {

/// One vector from a text's states [tokens, width]. Throws Error if it is not finite.
[[nodiscard]] std::vector<float> pool(std::span<const float> states, size_t width,
                                      const formats::SentenceSettings& settings);

}  // namespace weft::api
