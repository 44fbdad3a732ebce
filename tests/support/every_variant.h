#pragma once

#include <gtest/gtest.h>
#include <weft/device.h>

#include <cstdlib>
#include <numeric>

#include "array/program.h"
#include "support/random_values.h"

namespace weft::testing {

/// Runs an expression in its default tilings and then in others, drawn by `seed`, and calls `check` with each result.
/// WEFT_TEST_VARIANTS says how many others for each kernel: by default 1 on software, and 8 on a GPU.
inline void for_variants(const Array& expression, uint64_t seed,
                         const std::function<void(const std::vector<float>&)>& check) {
  const char* setting = std::getenv("WEFT_TEST_VARIANTS");
  const size_t others = setting != nullptr ? std::stoul(setting) : current_device().kind == "software" ? 1 : 8;
  array::Program program({&expression, 1});
  const auto run = [&] {
    program.run();
    check(program.output(0).to_vector<float>());
    // A variant that wrote nothing must not pass on what the last one left.
    gpu::write(*program.plan().output(0)->buffer, 0, std::vector(expression.size() * 4, std::byte{0x7f}));
  };
  run();
  Random random(seed);
  for (const compile::Plan::Step& step : program.plan().steps()) {
    std::vector<size_t> order(step.variants->list.size() - 1);
    std::iota(order.begin(), order.end(), 1);
    random.shuffle(order);
    order.resize(std::min(order.size(), others));
    for (const size_t index : order) compile::Plan::Step(step).choose(step.variants->list[index]);  // Compiles ahead.
    for (const size_t index : order) {
      SCOPED_TRACE(step.variants->problem + " in " + step.variants->list[index].label);
      program.plan().choose(*step.variants, step.variants->list[index]);
      run();
    }
  }
}

/// Reports the first value that is further from its reference than its own bound.
inline void expect_within(const std::vector<float>& values, const std::vector<double>& expected,
                          const std::vector<double>& bounds) {
  ASSERT_EQ(values.size(), expected.size());
  for (size_t i = 0; i < values.size(); ++i) ASSERT_NEAR(values[i], expected[i], bounds[i]) << "at " << i;
}

inline size_t dispatches_for(const Array& expression) { return array::Program({&expression, 1}).plan().steps().size(); }

}  // namespace weft::testing
