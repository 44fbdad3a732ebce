// From the states of each text's tokens to one vector.
#pragma once

#include "formats/sentence_settings.h"
#include "models/encoder.h"

namespace weft::api {

/// The poolings of states [rows, width], joined, as [texts, size]. `starts` and `ends` have each text's rows.
[[nodiscard]] Array pool(const Array& states, const models::PackedTexts& texts, const Array& starts, const Array& ends,
                         std::span<const formats::Pooling> poolings);

/// Normalises a pooled vector if the settings say so. Throws Error if it is not finite.
[[nodiscard]] std::vector<float> finished(std::span<const float> pooled, const formats::SentenceSettings& settings);

}  // namespace weft::api
