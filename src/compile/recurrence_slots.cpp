// The linear recurrence. It reads every input but its states through slots.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compile/slot.h"
#include "compile/templates.h"
#include "kernels/recurrence_variants.h"

namespace weft::compile {
namespace {

using namespace graph;

enum Input : uint8_t { kStates, kSlots, kValue, kKey, kDecay, kQuery, kLowRank, kBonus = kQuery };

Launch fill_matrix(KernelBuilder& kernel, const Node* root, int64_t sequences) {
  const Shape& shape = root->input(kStates)->shape;
  const int64_t rows = root->shape[0];
  const kernels::RecurrenceProblem problem{sequences, rows / sequences, shape[1], shape[2], shape[3]};
  RowReductions reductions{rows * problem.heads, problem.key_dim, 1};
  Slot slot(kernel, &reductions);
  const auto quad_of = [&](Input input, const char* quad, int64_t part = 0) {
    const int64_t dim = root->input(input)->shape.back();
    return slot.quad(root->input(input),
                     (reductions.row() + part * reductions.rows) * dim + Index::variable(quad, dim / 4) * 4);
  };
  const auto stage = [&](const char* name, Input input, int64_t part = 0) {
    kernels::Values vector{{{"name", name}, {"quad", quad_of(input, "quad", part)}}};
    kernel.values.lists["vectors"].push_back(std::move(vector));
  };
  stage("key", kKey);
  stage("decay", kDecay);
  stage("query", kQuery);
  const bool low_rank = root->inputs.size() > kLowRank;
  for (int64_t part = 0; low_rank && part < 2; ++part) stage(part == 0 ? "a" : "b", kLowRank, part);
  kernel.values.texts["value_quad"] = quad_of(kValue, "value_quad");
  kernel.values.texts["target_slot"] = slot.value(root->input(kSlots), Index::variable("token", rows));
  kernel.values.texts.insert({{"loads", slot.loads()},
                              {"rest", slot.rest()},
                              {"output", kernel.write(root, 1)},
                              {"heads", problem.heads},
                              {"value_dim", problem.value_dim},
                              {"key_dim", problem.key_dim},
                              {"low_rank", low_rank},
                              {"reads_first", root->as<Recurrence>().reads_first}});
  return {kernels::matrix_recurrence_variants(problem), sequences};
}

Launch fill_mean(KernelBuilder& kernel, const Node* root, int64_t sequences) {
  const int64_t channels = root->shape[1];
  const Index token = Index::variable("token", root->shape[0]);
  Slot slot(kernel);
  std::vector<std::string> quads;
  for (const Input input : {kKey, kValue, kDecay, kBonus})
    quads.push_back(slot.quad(root->input(input), token * channels + Index::variable("quad", channels / 4) * 4));
  kernel.values.texts["target_slot"] = slot.value(root->input(kSlots), token);
  kernel.values.texts.insert({{"code", slot.code()},
                              {"quads", fmt::format("{}", fmt::join(quads, ", "))},
                              {"output", kernel.write(root)},
                              {"channels", channels}});
  return {kernels::mean_recurrence_variants(sequences, root->shape[0] / sequences, channels), sequences};
}

}  // namespace

Launch fill_recurrence(KernelBuilder& kernel, const Node* root) {
  const int64_t sequences = root->input(kSlots)->size() - root->shape[0];
  Slot source(kernel);
  const std::string slot = source.value(root->input(kSlots), Index::variable("sequence", sequences) + root->shape[0]);
  kernel.define(fmt::format("fn source_slot(sequence: u32) -> i32 {{\n{}return {};\n}}\n", source.code(), slot));
  kernel.values.texts.insert({{"states", kernel.write(root->input(kStates))}, {"tokens", root->shape[0] / sequences}});
  return root->as<Recurrence>().weighted_mean ? fill_mean(kernel, root, sequences)
                                              : fill_matrix(kernel, root, sequences);
}

}  // namespace weft::compile
