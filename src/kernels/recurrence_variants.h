// Tilings of the linear recurrence's templates.
#pragma once

#include "kernels/variants.h"

namespace weft::kernels {

struct RecurrenceProblem {
  int64_t sequences, tokens, heads, value_dim, key_dim;
};

[[nodiscard]] VariantsPtr matrix_recurrence_variants(const RecurrenceProblem& problem);
[[nodiscard]] VariantsPtr mean_recurrence_variants(int64_t sequences, int64_t tokens, int64_t channels);

}  // namespace weft::kernels
