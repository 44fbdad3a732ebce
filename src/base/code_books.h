// What the 16 codes of the 4-bit float formats stand for, as fractions of a block's largest magnitude.
#pragma once

#include <array>

namespace weft {

using CodeBook = std::array<float, 16>;

/// Quantiles of the normal distribution, as in bitsandbytes and web-rwkv.
inline constexpr CodeBook kNf4Book = {-1.0F,         -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F,
                                      -0.091050036F, 0.0F,        0.0795803F,   0.1609302F,  0.2461123F,   0.33791524F,
                                      0.44070983F,   0.562617F,   0.72295684F,  1.0F};

/// Quantiles of Student's t with 5 degrees of freedom, as in web-rwkv.
inline constexpr CodeBook kSf4Book = {
    -1.0F,        -0.62778056F, -0.454736F,  -0.33433074F, -0.23743437F, -0.15289871F, -0.074982464F, 0.0F,
    0.065513074F, 0.13296473F,  0.20466101F, 0.2838347F,   0.37580484F,  0.49107558F,  0.65678114F,   1.0F};

/// A sign and three bits of magnitude, as in bitsandbytes.
inline constexpr CodeBook kFp4Book = {0, 1.0F / 192,  2.0F / 3,  1,  1.0F / 3,  0.5F,  1.0F / 6,  0.25F,
                                      0, -1.0F / 192, -2.0F / 3, -1, -1.0F / 3, -0.5F, -1.0F / 6, -0.25F};

}  // namespace weft
