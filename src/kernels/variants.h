// The ways in which each template can run a problem on this device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/node.h"
#include "kernels/preprocessor.h"

namespace weft::kernels {

struct Variant {
  Values values;  ///< The template's name and tiling.
  int64_t workgroups = 0;
  std::string label;  ///< The tiling, in short.
  double cost = 0;    ///< A guess. Only the order matters.
};

struct Variants {
  std::string problem;        ///< Names it, for the tuning cache.
  std::vector<Variant> list;  ///< Best guess first.
  double operations = 0;      ///< Roughly, for the kernels that can take long.
};
using VariantsPtr = std::shared_ptr<const Variants>;

/// Products of one x [rows, depth]. The weights within a segment have the same shape, and share a store slot.
struct MatmulProblem {
  graph::Matmul::Method method;
  int64_t rows;
  std::vector<std::vector<graph::Packing>> segments;
  /// With experts: how many groups of `rows` rows there are, each with weights of its own. A workgroup takes all of
  /// one.
  int64_t groups = 0;
};

/// What 32 values of x take for Method::kByteTiles (wgsl/byte_units.wgsl).
inline constexpr int64_t kByteUnitWords = 12;

[[nodiscard]] graph::Matmul::Method matmul_method(int64_t rows, const graph::Packing& packing);
/// A routed matmul of `rows` rows with `chosen` routes each, with its method and any size of its groups chosen.
[[nodiscard]] graph::Matmul choose_routed_matmul(graph::Matmul op, int64_t rows, int64_t chosen);
[[nodiscard]] VariantsPtr matmul_variants(const MatmulProblem& problem);

/// Up to this many keys latency rules attention. Past it, bandwidth does.
inline constexpr int64_t kShortKeys = 1024;
/// Up to this many splits are merged by maps alone, which the next kernel's load slot absorbs.
inline constexpr int64_t kMostShortSplits = 4;

struct AttentionProblem {
  graph::Attention options;
  int64_t rows, heads, kv_heads, dim, tables;

  explicit AttentionProblem(const graph::Node& attention);
};

/// The options, with the kernel and its splits chosen.
[[nodiscard]] graph::Attention choose_attention(const AttentionProblem& problem);
[[nodiscard]] VariantsPtr attention_variants(const AttentionProblem& problem);

[[nodiscard]] VariantsPtr map_variants(int64_t steps);
/// The rows that a workgroup of a tiled map takes.
inline constexpr int64_t kMapTile = 32;
[[nodiscard]] VariantsPtr tiled_map_variants(int64_t rows, int64_t steps);
[[nodiscard]] VariantsPtr row_variants(int64_t rows, int64_t steps);
/// The same where sizes are data, in few ways, so that a new size finds its shader made. A step has `width` elements,
/// and `across` gives each thread a row of its own.
[[nodiscard]] VariantsPtr shared_row_variants(int64_t rows, int64_t steps, int width, bool across);
[[nodiscard]] VariantsPtr routine_variants(const graph::Routine& routine, double operations);
[[nodiscard]] VariantsPtr sibling_row_variants(std::span<const int64_t> rows, int64_t steps);
[[nodiscard]] VariantsPtr sample_variants(int64_t rows, int64_t quads);

}  // namespace weft::kernels
