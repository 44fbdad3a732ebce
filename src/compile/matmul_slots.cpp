#include <fmt/format.h>

#include <set>

#include "compile/slot.h"
#include "compile/templates.h"
#include "graph/views.h"
#include "kernels/packing.h"

namespace weft::compile {
namespace {

using namespace graph;

/// Splits x into what varies along a row, and a factor for the whole row, if it has one. The factor can scale the
/// products instead, so loading x need not wait for the reduction behind it.
std::pair<const Node*, const Node*> split_row_factor(const Fusion& fusion, const Node* x, int64_t rows,
                                                     int64_t length) {
  if (fusion.stored(x) || !x->is<Map>() || x->as<Map>() != Map::kMultiply) return {x, nullptr};
  const Index row_start = Index::variable("row", rows) * length;
  for (const size_t side : {1, 0}) {
    const Node* factor = x->input(side);
    if (!factor->is<View>()) continue;
    const Index drift =
        input_index(*factor, row_start + Index::variable("column", length)) - input_index(*factor, row_start);
    if (drift.constant() == 0) return {x->input(1 - side), factor};
  }
  return {x, nullptr};
}

void fill_matvec_load(KernelBuilder& kernel, const Node* x, int64_t own_rows) {
  RowReductions reductions{x->shape[0], x->shape[1], own_rows};
  const Index row_start = reductions.row() * reductions.length;
  const auto [varying, factor] = split_row_factor(kernel.fusion, under_reshapes(x), reductions.rows, reductions.length);

  Slot load(kernel, &reductions);
  const std::string quad = load.quad(varying, row_start + Index::variable("quad", reductions.length / 4) * 4);
  kernel.define(fmt::format("fn load(row: u32, quad: u32) -> vec4f {{\n{}return {};\n}}\n", load.code(), quad));
  kernel.values.texts["load_needs_reductions"] = !reductions.folded.empty();

  Slot scale(kernel, &reductions);
  const std::string value = factor != nullptr ? scale.value(factor, row_start) : "1.0";
  kernel.define(fmt::format("fn row_factor(row: u32) -> f32 {{\n{}return {};\n}}\n", scale.code(), value));
  // Reductions over other rows may still fit in a kernel that stores x.
  if (!kernel.misfits.empty()) kernel.misfits = {x};
}

/// A load slot for each segment. An x that is shorter than the kernel's depth goes on with zeros.
void fill_own_loads(KernelBuilder& kernel, std::span<const Segment> segments) {
  std::string cases;
  for (const Segment& segment : segments) {
    const Node* x = segment.matmuls[0]->input(0);
    const int64_t quads = x->shape[1] / 4;
    Slot load(kernel);
    const std::string quad =
        load.quad(x, (Index::variable("row", x->shape[0]) * quads + Index::variable("own_quad", quads)) * 4);
    if (!kernel.misfits.empty()) {
      kernel.misfits = {x};
      return;
    }
    cases += fmt::format(
        "{0} {{\nlet own_quad = min(quad, {1}u - 1u);\n{2}return select(vec4f(), {3}, quad < {1}u);\n}}\n",
        cases.empty() ? "default" : fmt::format("case {}u", &segment - segments.data()), quads, load.code(), quad);
  }
  kernel.define(fmt::format(
      "var<private> own_segment: u32;\nfn load(row: u32, quad: u32) -> vec4f {{\nswitch (own_segment) {{\n{}}}\n}}\n"
      "fn row_factor(row: u32) -> f32 {{ return 1.0; }}\n",
      cases));
  kernel.values.texts["own_loads"] = true;
}

/// Defines a function that gives the elements of a matmul's routes, or of their table.
void define_routes(KernelBuilder& kernel, std::string_view name, const Node* matmul) {
  Slot slot(kernel);
  const std::string value = slot.value(matmul->input(2), Index::variable("i", matmul->input(2)->size()));
  kernel.define(fmt::format("fn {}(i: u32) -> u32 {{\n{}return u32({});\n}}\n", name, slot.code(), value));
}

/// The problem without its segments. With experts, a workgroup takes one row or one group of the table.
kernels::MatmulProblem problem_of(const Node* matmul) {
  const auto& op = matmul->as<Matmul>();
  const int64_t rows = matmul->shape[0];
  if (op.routing == Matmul::Routing::kGrouped)
    return {.method = op.method, .rows = op.group_rows, .groups = (matmul->input(2)->size() - rows) / 4};
  if (op.routing == Matmul::Routing::kNone || rows == 1) return {op.method, rows};
  return {.method = op.method, .rows = 1, .groups = rows};
}

/// The values in a row of x.
int64_t depth_of(const Node* matmul) {
  const auto& op = matmul->as<Matmul>();
  return op.packing.columns * (op.routing == Matmul::Routing::kSummed ? matmul->input(2)->shape[1] : 1);
}

kernels::Values weights_of(KernelBuilder& kernel, const Node* matmul, const std::string& name) {
  const auto& op = matmul->as<Matmul>();
  kernels::Values values = kernels::weight_values(op.packing, name, kernel.read_raw(matmul->input(1)));
  if (op.routing == Matmul::Routing::kEach || op.routing == Matmul::Routing::kSummed) {
    define_routes(kernel, name + "_route", matmul);
    values.texts.insert({{"chosen", matmul->input(2)->shape[1]},
                         {"summed", op.routing == Matmul::Routing::kSummed},
                         {"expert_rows", op.packing.rows},
                         {"expert_units", op.packing.columns / kernels::kUnitWeights}});
  }
  return values;
}

/// Names the copy in workgroup memory of each table. Weights of one format share theirs, but code books may differ.
void name_table_copies(std::vector<kernels::Values>& segments) {
  std::set<std::string> declared;
  for (kernels::Values& segment : segments) {
    std::set<std::string> staged;
    for (auto& [texts, lists] : segment.lists["weights"]) {
      if (texts["table_vectors"] == "0") continue;
      const std::string copy = texts[texts["code_book"] == "1" ? "w" : "format"] + "_entries";
      texts.insert({{"copy", copy},
                    {"declares_copy", declared.insert(copy).second},
                    {"stages_copy", staged.insert(copy).second}});
    }
  }
}

}  // namespace

Launch fill_matmul(KernelBuilder& kernel, std::span<const Segment> segments) {
  const Node* lead = segments[0].matmuls[0];
  const Node* x = lead->input(0);
  kernels::MatmulProblem problem = problem_of(lead);
  if (problem.groups > 0) kernel.values.texts["groups"] = problem.groups;
  if (lead->as<Matmul>().routing == Matmul::Routing::kGrouped) {
    define_routes(kernel, "group_table", lead);
    kernel.values.texts.insert({{"grouped", true}, {"routes_a_row", lead->shape[0] / x->shape[0]}});
  }
  int64_t depth = 0;
  bool one_x = true;
  for (const Segment& segment : segments) {
    const Node* own = segment.matmuls[0]->input(0);
    depth = std::max(depth, depth_of(segment.matmuls[0]));
    one_x &= under_reshapes(own) == under_reshapes(x);
  }
  if (!one_x) {
    fill_own_loads(kernel, segments);
  } else if (problem.method == Matmul::Method::kMatvec) {
    fill_matvec_load(kernel, x, problem.rows);
  } else {
    kernel.values.texts["x"] = problem.method == Matmul::Method::kTiles ? kernel.read(x) : kernel.read_raw(x);
  }

  for (const auto& [root, matmuls, reduction] : segments) {
    const size_t number = problem.segments.size();
    const int64_t columns = matmuls[0]->shape[1];
    kernels::Values segment{{{"s", number}, {"columns", columns}, {"paired", matmuls.size() == 2}}};
    std::vector<Packing>& packings = problem.segments.emplace_back();
    for (const Node* matmul : matmuls) {
      const std::string name = fmt::format("weights{}{}", number, "ab"[packings.size()]);
      segment.lists["weights"].push_back(weights_of(kernel, matmul, name));
      segment.lists["weights"].back().texts["p"] = packings.size();
      if (const int64_t own_depth = depth_of(matmul); own_depth < depth)
        segment.lists["weights"].back().texts["fewer_units"] = own_depth / kernels::kUnitWeights;
      packings.push_back({matmul->as<Matmul>().packing.format, columns, depth});
    }
    const Products products{
        matmuls, Index::variable("row", lead->shape[0]) * columns + Index::variable("quad", columns / 4) * 4};
    // A matvec runs one set of reductions. If its load slot has none, they may be the store slot's.
    RowReductions reductions{problem.rows, columns, problem.rows};
    const bool may_reduce = problem.method == Matmul::Method::kMatvec && problem.groups == 0 && segments.size() == 1 &&
                            root->known == Known::kAtRun && !kernel.values.lists.contains("reductions");
    Slot store(kernel, may_reduce ? &reductions : nullptr, &products);
    narrows(root, matmuls[0]) ? store.store(root, products.first / 4, 1) : store.store(root, products.first, 4);
    segment.texts.insert({{"store_loads", store.loads()}, {"store", store.rest()}});
    kernel.values.lists["segments"].push_back(std::move(segment));
  }
  name_table_copies(kernel.values.lists["segments"]);
  return {kernels::matmul_variants(problem), problem.rows * std::max<int64_t>(problem.groups, 1)};
}

}  // namespace weft::compile
