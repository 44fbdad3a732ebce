#include "kernels/recurrence_variants.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.h"
#include "gpu/device.h"
#include "kernels/variant_search.h"

namespace weft::kernels {

VariantsPtr matrix_recurrence_variants(const RecurrenceProblem& problem) {
  const auto [sequences, tokens, heads, value_dim, key_dim] = problem;
  const std::string name = fmt::format("recurrence {}x{} {}x{}x{}", sequences, tokens, heads, value_dim, key_dim);
  return search(name, 10.0 * sequences * tokens * heads * value_dim * key_dim, [&](std::vector<Variant>& list) {
    constexpr int64_t kStagedBytes = 6 * 16 + 8;  // A thread.
    const gpu::Capabilities& caps = gpu::capabilities();
    const int64_t quads = problem.key_dim / 4;
    const int64_t team = ceil_pow2(quads);
    for (int64_t lanes = 1; lanes <= std::max(caps.subgroup_min, 1) && quads % lanes == 0; lanes *= 2) {
      for (int64_t block = 4; block <= std::min(4 * team, ceil_pow2(problem.value_dim) * 4); block *= 2) {
        const int64_t threads = block * lanes;
        if (threads < team || threads > caps.max_threads || threads * kStagedBytes > caps.max_workgroup_bytes) continue;
        const int64_t workgroups = problem.sequences * problem.heads * ceil_div(problem.value_dim, block);
        // More lanes shorten each token's chain of operations, and add shuffles to it.
        const double cost = on_software() ? lanes + doublings(block, problem.value_dim)
                                          : idle_cost(workgroups) + 0.5 * doublings(quads / lanes, 2) +
                                                0.3 * doublings(threads, 128) +
                                                doublings(round_up(problem.value_dim, block), problem.value_dim);
        list.push_back({{{{"template", "recurrence_matrix"},
                          {"threads", threads},
                          {"lanes", lanes},
                          {"team", team},
                          {"own_quads", quads / lanes}}},
                        workgroups,
                        fmt::format("t{} l{}", threads, lanes),
                        cost});
      }
    }
  });
}

VariantsPtr mean_recurrence_variants(int64_t sequences, int64_t tokens, int64_t channels) {
  constexpr int64_t kThreads = 32;  // Few, to spread the channels over the device.
  const std::string name = fmt::format("mean_recurrence {}x{} {}", sequences, tokens, channels);
  return search(name, 0, [&](std::vector<Variant>& list) {
    const int64_t batch = std::min<int64_t>(tokens, on_software() ? 2 : 8);  // Tokens whose loads travel together.
    list.push_back({{{{"template", "recurrence_mean"}, {"threads", kThreads}, {"batch", batch}}},
                    ceil_div(sequences * channels / 4, kThreads)});
  });
}

}  // namespace weft::kernels
