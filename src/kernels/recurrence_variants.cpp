#include "kernels/recurrence_variants.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.h"
#include "gpu/device.h"
#include "kernels/variant_search.h"

namespace weft::kernels {
namespace {

struct Tiling {
  int64_t lanes, own_rows, block;
};

void add_tiling(const RecurrenceProblem& problem, const Tiling& tiling, std::vector<Variant>& list) {
  constexpr int64_t kStagedBytes = 6 * 16 + 8;  // A thread.
  const gpu::Capabilities& caps = gpu::capabilities();
  const auto [lanes, own_rows, block] = tiling;
  const int64_t team = ceil_pow2(problem.key_dim / 4), own_quads = problem.key_dim / 4 / lanes;
  const int64_t threads = block / own_rows * lanes;
  if (threads < team || block > 4 * team || threads > caps.max_threads ||
      threads * kStagedBytes > caps.max_workgroup_bytes || (own_rows > 1 && own_rows * own_quads > 16))
    return;
  const int64_t workgroups = problem.sequences * problem.heads * ceil_div(problem.value_dim, block);
  // More lanes shorten each token's chain of operations, and add shuffles to it. A long chunk is bound by its reads of
  // workgroup memory, which a thread's rows share.
  const double cost = on_software()
                          ? lanes + own_rows + doublings(block, problem.value_dim)
                          : idle_cost(workgroups) + 0.5 * doublings(own_quads, 2) +
                                0.5 * doublings(own_rows, problem.tokens > 1 ? 2 : 1) + 0.3 * doublings(threads, 128) +
                                doublings(round_up(problem.value_dim, block), problem.value_dim);
  list.push_back({{{{"template", "recurrence_matrix"},
                    {"threads", threads},
                    {"lanes", lanes},
                    {"team", team},
                    {"own_rows", own_rows},
                    {"own_quads", own_quads}}},
                  workgroups,
                  fmt::format("t{} l{} r{}", threads, lanes, own_rows),
                  cost});
}

}  // namespace

VariantsPtr matrix_recurrence_variants(const RecurrenceProblem& problem) {
  const auto [sequences, tokens, heads, value_dim, key_dim] = problem;
  const std::string name = fmt::format("recurrence {}x{} {}x{}x{}", sequences, tokens, heads, value_dim, key_dim);
  return search(name, 10.0 * sequences * tokens * heads * value_dim * key_dim, [&](std::vector<Variant>& list) {
    const int64_t most_lanes = std::max(gpu::capabilities().subgroup_min, 1);
    for (int64_t lanes = 1; lanes <= most_lanes && problem.key_dim / 4 % lanes == 0; lanes *= 2) {
      for (const int64_t own_rows : {1, 2, 4}) {
        for (int64_t block = 4; block <= 256; block *= 2) add_tiling(problem, {lanes, own_rows, block}, list);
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
