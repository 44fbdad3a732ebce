// The tuning cache: which variant won on this adapter and driver. A file that is damaged or stale is ignored.
#pragma once

#include "kernels/variants.h"

namespace weft::kernels {

/// The variant that won, or else the best guess.
[[nodiscard]] const Variant& best_known(const Variants& variants);

/// Records a winner, for this process and later ones. Throws Error if the cache cannot be written.
void remember(const std::string& problem, const std::string& winner);

[[nodiscard]] bool is_remembered(const std::string& problem);

}  // namespace weft::kernels
