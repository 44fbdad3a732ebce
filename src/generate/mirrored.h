#pragma once

#include <algorithm>

#include "array/program.h"

namespace weft::generate {

/// State that seldom changes, and is written only when it does.
template <Element T>
struct Mirrored {
  array::State state;
  std::vector<T> known = std::vector<T>(state.array().size());

  void update(int64_t first, std::span<const T> values) {
    if (std::equal(values.begin(), values.end(), known.begin() + first)) return;
    std::ranges::copy(values, known.begin() + first);
    state.write(first, values);
  }
};

}  // namespace weft::generate
