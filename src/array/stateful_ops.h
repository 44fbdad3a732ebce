// Operations on State: writes in place, attention over a paged cache, and sampling. graph/node.h gives their inputs.
#pragma once

#include <weft/array.h>

#include <optional>

#include "graph/node.h"

namespace weft::array {

/// The target after `rows` [n, ...] are written at `indices` [n]. Rows for an f16 target are held within its range.
[[nodiscard]] Array put(const Array& target, const Array& indices, const Array& rows);

/// Keys and values of int8 are from to_byte_keys().
/// With `first_keys`, attention is not causal: a row sees from that position to the one in `positions`.
/// `biases` [heads, an odd count] are added to the scores, with the middle one where the key is at the query.
[[nodiscard]] Array attention(const Array& queries, const Array& keys, const Array& values, const Array& positions,
                              const Array& page_tables, graph::Attention options,
                              const std::optional<Array>& first_keys = {}, const std::optional<Array>& biases = {});

/// The target after a token, drawn from each row of logits, is written at that row's place.
[[nodiscard]] Array sample(const Array& target, const Array& logits, const Array& settings, const Array& seeds,
                           const Array& places);

}  // namespace weft::array
