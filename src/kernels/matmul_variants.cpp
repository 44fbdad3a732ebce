// Tilings of the three matmul templates.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>

#include "base/numbers.h"
#include "gpu/device.h"
#include "kernels/code_tables.h"
#include "kernels/packing.h"
#include "kernels/variant_search.h"

namespace weft::kernels {
namespace {

using Method = graph::Matmul::Method;

/// What the tilings depend on.
struct Sizes {
  int64_t rows, groups, units;
  int64_t most_weights = 0;  // In one segment.
  int64_t unit_bytes = 0;    // That a segment reads for one unit of one column, at most.
  int64_t table_bytes = 0;   // Of all the weights. Those of one format share a table, unless it is a code book.
  bool quantized = true;
  std::vector<int64_t> columns;

  explicit Sizes(const MatmulProblem& problem)
      : rows(problem.rows), groups(problem.groups), units(problem.segments[0][0].columns / kUnitWeights) {
    std::set<const WeightFormat*> formats;
    for (const auto& segment : problem.segments) {
      int64_t bytes = 0;
      for (const graph::Packing& packing : segment) {
        bytes += packing.format->block_bytes * kUnitWeights / packing.format->block_weights;
        if (!has_integer_codes(*packing.format) || formats.insert(packing.format).second)
          table_bytes += std::ssize(code_table(*packing.format));
        quantized &= has_integer_codes(*packing.format);
      }
      unit_bytes = std::max(unit_bytes, bytes);
      most_weights = std::max<int64_t>(most_weights, std::ssize(segment));
      columns.push_back(segment[0].rows);
    }
  }

  [[nodiscard]] int64_t workgroups(int64_t tile_rows, int64_t tile_columns) const {
    int64_t across = 0;
    for (const int64_t count : columns) across += ceil_div(count, tile_columns);
    return across * (groups > 0 ? groups : ceil_div(rows, tile_rows));
  }

  [[nodiscard]] bool allow(int64_t tile_rows) const { return groups == 0 || tile_rows == rows; }
};

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

struct MatvecTiling {
  int64_t threads, slices, unroll;
  bool neighbours, shared_halves;
};

void add_matvec(const Sizes& sizes, const MatvecTiling& tiling, std::vector<Variant>& list) {
  const gpu::Capabilities& caps = gpu::capabilities();
  const auto [threads, slices, unroll, neighbours, shared_halves] = tiling;
  const bool integer_dots = caps.dot4 && sizes.quantized;
  const int64_t columns = threads / slices;
  const int64_t fold = std::clamp<int64_t>(caps.subgroup_min / kTileRows, 1, slices);
  const bool staged_tables = sizes.table_bytes <= caps.max_workgroup_bytes / 2;
  const int64_t spare = caps.max_workgroup_bytes - (staged_tables ? sizes.table_bytes : 0) - 4 * threads -
                        4 * threads / fold * sizes.rows * sizes.most_weights;
  const int64_t room = spare / (sizes.rows * (integer_dots ? 48 : 128)) - 1;
  const int64_t step = slices * unroll;
  const int64_t bytes_in_flight = unroll * sizes.unit_bytes;
  if (room < step || (shared_halves && !(integer_dots && caps.subgroup_min > 0))) return;
  if (unroll == 1 ? neighbours : step - slices >= sizes.units || bytes_in_flight > (threads > 512 ? 112 : 256)) return;

  const int64_t steps = ceil_div(sizes.units, step);
  const int64_t chunk = ceil_div(steps, ceil_div(steps, room / step)) * step;
  const int64_t sharers = shared_halves ? 4 : 1;
  const int64_t workgroups = sizes.workgroups(sizes.rows, columns);
  // Fitted to sweeps on an H100: one wave of threads, about 40 bytes a thread in flight for each weight (or for both,
  // where registers are short), and shared halves unless x is so long that their extra instructions count. Formats of
  // few bits gain from neighbours, which share their header.
  const double waves = ratio(workgroups * threads, full_grid() * 1024);
  const bool wide = sizes.rows == 1 && (sizes.units > 256 || (sizes.units >= 128 && columns >= 32));
  const int64_t best_bytes = threads > 512 || (!integer_dots && sizes.table_bytes > 0) ? 40 : 40 * sizes.most_weights;
  const bool spills = bytes_in_flight / 4 + 32 > 65536 / threads;
  // A small matrix is bound by its steps' latency, and not by the microseconds that its units take to stream.
  const double streaming = ratio(
      sizes.workgroups(sizes.rows, 1) * sizes.units * sizes.rows * std::max(sizes.unit_bytes, 18 * sizes.most_weights),
      full_grid() * 23000);
  const double cost = on_software() ? doublings(threads, 64) + doublings(slices, 2) + unroll + sharers
                                    : 2 * idle_cost(workgroups) + 0.3 * std::min(doublings(waves, 0.85), 1.0) +
                                          0.15 * doublings(threads, wide ? 1024 : 512) + (spills ? 1 : 0) +
                                          0.2 * doublings(bytes_in_flight, best_bytes) +
                                          (unroll > 2 ? 0.2 * doublings(unroll, 2) : 0) +
                                          0.1 * doublings(columns, sizes.rows > 1 ? 64 : sizes.units / 4.0) +
                                          (neighbours == (sizes.unit_bytes < 12 * sizes.most_weights) ? 0 : 0.02) +
                                          (shared_halves == (sizes.units * sizes.rows < 256) ? 0 : 0.1) +
                                          2 * std::min(1.0, streaming / 8) * doublings(steps * step, sizes.units) +
                                          1.5 * doublings(3 + std::max(streaming, 0.65 * steps), 3 + streaming) +
                                          0.3 * doublings(chunk, steps * step);
  list.push_back(
      {{{{"template", "matvec"},
         {"threads", threads},
         {"rows", sizes.rows},
         {"slices", slices},
         {"unroll", unroll},
         {"neighbours", neighbours},
         {"chunk", chunk},
         {"fold", fold},
         {"integer_dots", integer_dots},
         {"staged_tables", staged_tables},
         {"shared_halves", shared_halves},
         {"own_quads", 4 / sharers},
         {"subgroup_halves", shared_halves ? caps.subgroup_max / 4 : 1},
         {"stage_batch", std::min<int64_t>(ceil_div(chunk * 2 * sharers, threads), on_software()   ? 1
                                                                                   : shared_halves ? 7L
                                                                                                   : 2L)}}},
       workgroups,
       fmt::format("t{} c{} u{}{}{}", threads, columns, unroll, neighbours ? " n" : "", shared_halves ? " s" : ""),
       cost});
}

void list_matvecs(const Sizes& sizes, std::vector<Variant>& list) {
  for (int64_t threads = 64; threads <= std::min(gpu::capabilities().max_threads, 1024); threads *= 2) {
    for (int64_t slices = 2; slices <= threads / kTileRows && slices < 2 * sizes.units + 2; slices *= 2) {
      for (const int64_t unroll : {1, 2, 3, 4, 8}) {
        for (const int flags : {0, 1, 2, 3})
          add_matvec(sizes, {threads, slices, unroll, flags % 2 == 1, flags >= 2}, list);
      }
    }
  }
}

struct MatrixTiling {
  int64_t grid_rows, grid_columns, grid_depth;  // Subgroups.
  int64_t row_tiles, column_tiles;              // Matrices of each subgroup, over all of a segment's weights.
  int64_t depth;
  int64_t batch;  // Steps that wait in registers while the next as many load. With 0, loads overlap the multiply alone.
};

void add_matrix_tiling(const Sizes& sizes, const MatrixTiling& tiling, std::vector<Variant>& list) {
  const gpu::Capabilities& caps = gpu::capabilities();
  const int64_t side = caps.matrix_size;
  const int64_t subgroups = tiling.grid_rows * tiling.grid_columns * tiling.grid_depth;
  const int64_t threads = subgroups * caps.subgroup_min;
  const int64_t column_tiles = tiling.column_tiles / sizes.most_weights;
  const int64_t batch = std::max<int64_t>(tiling.batch, 1);
  const int64_t rows = tiling.grid_rows * tiling.row_tiles * side;
  const int64_t columns = tiling.grid_columns * column_tiles * side;
  if (column_tiles == 0 || threads > caps.max_threads || rows >= 2 * std::max(sizes.rows, side)) return;
  if (!sizes.allow(rows) || tiling.column_tiles % sizes.most_weights != 0) return;
  if (sizes.units * kUnitWeights % (tiling.depth * batch) != 0 || tiling.depth > 8 * threads ||
      tiling.depth < tiling.grid_depth * side)
    return;

  const int64_t staged_rows = rows + columns * sizes.most_weights;
  const int64_t spare = caps.max_workgroup_bytes - staged_rows * (tiling.depth + 8) * 2;
  const int64_t tile_bytes = subgroups * sizes.most_weights * side * side * 4;
  if (spare < tile_bytes) return;
  const int64_t round = spare >= 2 * tile_bytes && column_tiles % 2 == 0 ? 2 : 1;
  const int64_t store_items = ceil_div(subgroups / tiling.grid_depth * round * side * side / 4, threads);
  // A store slot that joins two products seldom loads anything.
  const int64_t items_ahead = sizes.most_weights > 1 ? 1 : on_software() ? 2 * store_items : 8;
  const int64_t ahead = std::gcd(tiling.row_tiles * column_tiles / round, ceil_div(items_ahead, store_items));
  const int64_t x_loads = ceil_div(rows * tiling.depth / 8, threads);
  const int64_t weight_units = columns * tiling.depth / kUnitWeights;
  const int64_t weight_loads = ceil_div(weight_units, threads);
  const int64_t registers = tiling.row_tiles * tiling.column_tiles * side * side / caps.subgroup_min +
                            (tiling.batch + batch) * (4 * x_loads + weight_loads * sizes.unit_bytes / 3);
  if (registers > 200) return;

  const int64_t workgroups = sizes.workgroups(rows, columns);
  // Fitted to sweeps on an H100. Each term is time spent beside the multiplications, as a share of theirs.
  const double staging = 64 * ratio(staged_rows, rows * columns * sizes.most_weights);
  const double loading = ratio(tiling.row_tiles + tiling.column_tiles, tiling.row_tiles * tiling.column_tiles);
  const double waiting = ratio(32, tiling.depth) * ratio(128, rows) / (tiling.batch > 0 ? 2.8 : 2);
  const double idle_decoders = std::max(0.0, ratio(threads, weight_units * sizes.most_weights) - 1) * ratio(32, rows);
  const double padding = ratio(round_up(sizes.rows, rows), sizes.rows);
  const double cost =
      on_software()
          ? ratio(tiling.row_tiles * tiling.column_tiles * tiling.depth * batch, tiling.grid_depth) + subgroups
          : std::log2((1 + staging + loading + waiting + idle_decoders) * padding) + 1.5 * idle_cost(workgroups) +
                0.5 * imbalance(workgroups) + 0.05 * doublings(subgroups, 4) +
                (rows > 32 ? 0.05 : 0.01) * tiling.batch + 0.05 * doublings(tiling.grid_depth, 1);
  Values values{{{"template", "matmul_matrices"},
                 {"matrices", true},
                 {"threads", threads},
                 {"grid_rows", tiling.grid_rows},
                 {"grid_columns", tiling.grid_columns},
                 {"grid_depth", tiling.grid_depth},
                 {"row_tiles", tiling.row_tiles},
                 {"column_tiles", column_tiles},
                 {"depth", tiling.depth},
                 {"depth_tiles", tiling.depth / side / tiling.grid_depth},
                 {"batch", batch},
                 {"held", tiling.batch > 0},
                 {"whole_tiles", sizes.rows % rows == 0},
                 {"round", round},
                 {"x_loads", x_loads},
                 {"weight_loads", weight_loads},
                 {"ahead", ahead},
                 {"store_items", store_items}}};
  list.push_back({std::move(values), workgroups,
                  fmt::format("g{}x{}x{} t{}x{} d{} b{}", tiling.grid_rows, tiling.grid_columns, tiling.grid_depth,
                              tiling.row_tiles, tiling.column_tiles, tiling.depth, tiling.batch),
                  cost});
}

void list_matrix_tilings(const Sizes& sizes, std::vector<Variant>& list) {
  constexpr int64_t kGrids[][3] = {{2, 2, 1}, {2, 4, 1}, {4, 1, 1}, {1, 4, 1}, {2, 2, 2},
                                   {1, 4, 2}, {1, 2, 2}, {1, 2, 4}, {1, 1, 4}, {1, 1, 8}};
  constexpr int64_t kTiles[][2] = {{4, 4}, {4, 3}, {4, 2}, {2, 4}, {2, 2}, {4, 1}, {2, 1}, {1, 2}, {1, 1}};
  for (const auto& [rows, columns, depth_parts] : kGrids) {
    for (const auto& [row_tiles, column_tiles] : kTiles) {
      for (int64_t depth = 32; depth <= 512; depth *= 2) {
        for (const int64_t batch : {0, 1, 2, 4}) {
          if (batch > 2 && row_tiles * column_tiles > 4) continue;  // The code would be long, for little gain.
          add_matrix_tiling(sizes, {rows, columns, depth_parts, row_tiles, column_tiles, depth, batch}, list);
        }
      }
    }
  }
}

void list_plain_tilings(const Sizes& sizes, bool integer_dots, std::vector<Variant>& list) {
  const int64_t vectors = integer_dots ? kByteUnitWords / 4 : kUnitWeights / 4;
  const gpu::Capabilities& caps = gpu::capabilities();
  constexpr int64_t kGrids[][2] = {{16, 16}, {16, 8}, {8, 16}, {8, 8}, {32, 8}, {16, 4}};
  for (const auto& [grid_rows, grid_columns] : kGrids) {
    for (const int64_t own_rows : {8, 4, 2, 1}) {
      for (int64_t quads = sizes.most_weights; quads <= 2; ++quads) {
        const int64_t threads = grid_rows * grid_columns;
        const int64_t rows = grid_rows * own_rows;
        const int64_t columns = grid_columns * 4 * quads / sizes.most_weights;
        const int64_t staged_rows = rows + columns * sizes.most_weights;
        if (rows * 8 % threads != 0 || columns > threads || staged_rows * vectors * 16 > caps.max_workgroup_bytes)
          continue;
        if (!sizes.allow(rows)) continue;
        const int64_t workgroups = sizes.workgroups(rows, columns);
        const double loads = static_cast<double>(own_rows + 4 * quads) / static_cast<double>(own_rows * quads);
        // Bytes take fewer loads and more registers, so they do best with small tiles in small workgroups.
        const double shape = integer_dots ? std::log2(7 + loads + 32.0 / rows) + (own_rows > 4 ? 0.15 : 0) +
                                                0.04 * doublings(threads, 128) + 0.03 * doublings(grid_rows, 16)
                                          : std::log2(3 + loads + 64.0 / rows);
        const double cost = shape + std::log2(round_up(sizes.rows, rows)) + idle_cost(workgroups * threads / 256);
        list.push_back({{{{"template", "matmul_tiles"},
                          {"threads", threads},
                          {"grid_rows", grid_rows},
                          {"grid_columns", grid_columns},
                          {"own_rows", own_rows},
                          {"own_quads", quads / sizes.most_weights},
                          {"integer_dots", integer_dots},
                          {"x_loads", ceil_div(rows * vectors, threads)}}},
                        workgroups,
                        fmt::format("g{}x{} t{}x{}", grid_rows, grid_columns, own_rows, quads),
                        cost});
      }
    }
  }
}

/// Apple's GPUs and CPUs spell the packed dot product out, which takes longer than four products of floats.
bool has_quick_dots() {
  const gpu::Capabilities& caps = gpu::capabilities();
  const bool apple = caps.info.backend == "metal" || caps.info.name.starts_with("apple");
  return caps.dot4 && !apple && (!on_software() || std::getenv("WEFT_SOFTWARE_MATRICES") != nullptr);
}

}  // namespace

Method matmul_method(int64_t rows, const graph::Packing& packing) {
  const bool matrices = gpu::capabilities().matrix_size > 0 && packing.fits_f16;
  if (rows <= (matrices ? 4 : 8)) return Method::kMatvec;
  if (matrices) return Method::kMatrices;
  return has_quick_dots() && has_integer_codes(*packing.format) ? Method::kByteTiles : Method::kTiles;
}

graph::Matmul choose_routed_matmul(graph::Matmul op, int64_t rows, int64_t chosen) {
  // Until most experts have several rows, grouping saves few reads of weights.
  op.method = rows * chosen <= op.packing.experts ? Method::kMatvec : matmul_method(rows, op.packing);
  if (op.method == Method::kMatvec) return op;
  // One group should hold the rows of a typical expert.
  const int64_t most = op.method == Method::kMatrices ? 8 * gpu::capabilities().matrix_size : 64;
  op.group_rows = std::clamp<int64_t>(ceil_pow2(ceil_div(5 * rows * chosen, 4 * op.packing.experts)), 16, most);
  return op;
}

VariantsPtr matmul_variants(const MatmulProblem& problem) {
  constexpr std::array kNames{"matvec", "matmul_tiles", "matmul_matrices", "matmul_bytes"};
  std::string name = fmt::format("{} {}x{}", kNames.at(static_cast<size_t>(problem.method)), problem.rows,
                                 problem.segments[0][0].columns);
  if (problem.groups > 0) name += fmt::format(" groups:{}", problem.groups);
  const int64_t rows = problem.rows * std::max<int64_t>(problem.groups, 1);
  double operations = 0;
  for (const auto& segment : problem.segments) {
    operations += 2.0 * rows * segment.size() * segment[0].rows * segment[0].columns;
    name += fmt::format(" {}", segment[0].rows);
    for (const graph::Packing& packing : segment) name += fmt::format(":{}", packing.format->name);
  }
  return search(name, operations, [&](std::vector<Variant>& list) {
    const Sizes sizes(problem);
    if (problem.method == Method::kMatvec) list_matvecs(sizes, list);
    if (problem.method == Method::kTiles || problem.method == Method::kByteTiles)
      list_plain_tilings(sizes, problem.method == Method::kByteTiles, list);
    if (problem.method == Method::kMatrices) list_matrix_tilings(sizes, list);
    for (Variant& variant : list)
      variant.values.texts.insert({{"units", sizes.units}, {"most_weights", sizes.most_weights}});
  });
}

}  // namespace weft::kernels
