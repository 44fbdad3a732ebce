// The choice between the two attention templates, their splits of the keys, and their tilings.
#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.h"
#include "gpu/device.h"
#include "kernels/variant_search.h"

namespace weft::kernels {
namespace {

constexpr int64_t kMostSplits = 64;

/// Whether a row has about a sentence of keys. They are not worth splitting, and few threads can read them at once.
bool is_brief(const graph::Attention& options) { return options.expected_keys > 0 && options.expected_keys <= 32; }

double brief_cost(int64_t threads, int64_t unroll, int64_t workgroups) {
  return doublings(threads, workgroups > 4 * full_grid() ? 64 : 256) + 0.2 * doublings(unroll, 2);
}

void list_row_tilings(const AttentionProblem& problem, std::vector<Variant>& list) {
  const gpu::Capabilities& caps = gpu::capabilities();
  const int64_t group = problem.heads / problem.kv_heads;
  const int64_t lanes = ceil_pow2(problem.dim / 8);
  const bool shuffles = lanes <= caps.subgroup_min;
  for (int64_t threads = 64; threads <= std::min(caps.max_threads, 512); threads *= 2) {
    for (int64_t own_heads = 1; own_heads <= std::min<int64_t>(group, 8); ++own_heads) {
      for (const int64_t unroll : {1, 2, 4}) {
        const int64_t fold = shuffles ? std::min<int64_t>(caps.subgroup_min, threads) / lanes : 1;
        const int64_t bytes =
            own_heads * (threads / lanes / fold * (problem.dim * 4 + 8) + (shuffles ? 0 : threads * unroll * 4));
        const int64_t registers = own_heads * (18 + unroll) + 8 * unroll + 24;
        if (group % own_heads != 0 || lanes > threads || bytes > caps.max_workgroup_bytes) continue;
        if (registers > std::min<int64_t>(65536 / threads, 240)) continue;
        const int64_t workgroups = problem.rows * problem.heads / own_heads * problem.options.splits;
        const double cost =
            on_software() ? doublings(threads, 64) + doublings(unroll, 2) - 0.1 * own_heads
            : is_brief(problem.options)
                ? brief_cost(threads, unroll, workgroups)
                : 2 * idle_cost(workgroups) +
                      0.3 * doublings(own_heads,
                                      problem.options.expected_keys > kShortKeys || problem.rows > 16 ? 4 : 1) +
                      0.3 * doublings(threads, problem.rows == 1 && problem.options.expected_keys <= kShortKeys
                                                   ? 4 * problem.dim
                                                   : 256) +
                      0.2 * doublings(unroll, problem.options.expected_keys > kShortKeys ? 4 : 1.4);
        list.push_back({{{{"template", "attention_rows"},
                          {"threads", threads},
                          {"lanes", lanes},
                          {"own_heads", own_heads},
                          {"unroll", unroll},
                          {"fold", fold},
                          {"shuffles", shuffles}}},
                        workgroups,
                        fmt::format("t{} h{} u{}", threads, own_heads, unroll),
                        cost});
      }
    }
  }
}

void list_matrix_tilings(const AttentionProblem& problem, std::vector<Variant>& list) {
  const gpu::Capabilities& caps = gpu::capabilities();
  const int64_t side = caps.matrix_size;
  if (side == 0 || problem.dim % side != 0 || problem.tables != 1) return;
  for (const int64_t subgroups : {2, 4, 8}) {
    for (const int64_t key_tiles : {1, 2, 4}) {
      const int64_t threads = subgroups * caps.subgroup_min;
      const int64_t queries = subgroups * side;
      const int64_t keys = key_tiles * side;
      const int64_t own_quads = keys / 4 / (caps.subgroup_min / side);
      const int64_t bytes = 4 * keys * (problem.dim + 8) + queries * (4 * (keys + 4) + 2 * (keys + 8));
      if (own_quads == 0 || threads > caps.max_threads || bytes > caps.max_workgroup_bytes) continue;
      const int64_t tiles = ceil_div(problem.rows * problem.heads / problem.kv_heads, queries);
      const int64_t workgroups = tiles * problem.kv_heads * problem.options.splits;
      list.push_back({{{{"template", "attention_matrices"},
                        {"matrices", true},
                        {"threads", threads},
                        {"key_tiles", key_tiles},
                        {"dim_tiles", problem.dim / side},
                        {"own_quads", own_quads},
                        {"subgroup_barriers", caps.subgroup_barriers},
                        {"key_loads", ceil_div(keys * problem.dim / 8, threads)}}},
                      workgroups,
                      fmt::format("g{} k{}", subgroups, keys),
                      on_software() ? subgroups + key_tiles : doublings(subgroups, 4) + doublings(key_tiles, 2)});
    }
  }
}

}  // namespace

AttentionProblem::AttentionProblem(const graph::Node& attention)
    : options(attention.as<graph::Attention>()),
      rows(attention.input(0)->shape[0]),
      heads(attention.input(0)->shape[1]),
      kv_heads(attention.input(1)->shape[1]),
      dim(attention.input(0)->shape[2]),
      tables(attention.input(4)->shape[0]) {}

graph::Attention choose_attention(const AttentionProblem& problem) {
  graph::Attention options = problem.options;
  std::vector<Variant> tilings;
  if (problem.rows > 4) list_matrix_tilings(problem, tilings);
  options.matrices = !tilings.empty();
  if (options.expected_keys > kShortKeys) {
    const int64_t queries = problem.rows * problem.heads / problem.kv_heads;
    const int64_t workgroups = problem.kv_heads * (options.matrices ? ceil_div(queries, 64) : problem.rows);
    options.splits = std::min(floor_pow2(2 * full_grid() / workgroups), kMostSplits);
  } else if (!options.matrices && !is_brief(options)) {
    options.splits = std::min(floor_pow2(full_grid() / (problem.rows * problem.heads)), kMostShortSplits);
  }
  // Past four rows, the product that follows wants f16.
  options.half_result =
      options.matrices || (is_brief(options) && problem.rows > 4 && gpu::capabilities().matrix_size > 0);
  return options;
}

VariantsPtr attention_variants(const AttentionProblem& problem) {
  const graph::Attention& options = problem.options;
  const std::string name = fmt::format("attention_{} {}x{}/{}x{} splits:{} {}", options.matrices ? "matrices" : "rows",
                                       problem.rows, problem.heads, problem.kv_heads, problem.dim, options.splits,
                                       options.expected_keys > kShortKeys ? "long"
                                       : is_brief(options)                ? "brief"
                                                                          : "short");
  const double operations = 4.0 * problem.rows * problem.heads * problem.dim * options.expected_keys;
  return search(name, operations,
                [&](auto& list) { (options.matrices ? list_matrix_tilings : list_row_tilings)(problem, list); });
}

}  // namespace weft::kernels
