#pragma once

#include "formats/checkpoint.h"

namespace weft::formats {

/// Gives a layer's experts one form: "experts.gate_proj", "experts.up_proj" and "experts.down_proj", each [experts,
/// outputs, inputs]. Files may have a matrix for each expert instead, or the first two joined. No weights are copied.
void stack_experts(std::map<std::string, StoredTensor>& tensors);

/// A tensor of this shape, whose rows are those of `source` that `row_in_source` names.
[[nodiscard]] StoredTensor with_rows(const StoredTensor& source, std::vector<int64_t> shape,
                                     std::function<int64_t(int64_t)> row_in_source);

}  // namespace weft::formats
