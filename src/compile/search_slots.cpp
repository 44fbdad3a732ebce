// The kernels of beam search. They read every input but the state through slots.
#include <fmt/format.h>

#include "base/numbers.h"
#include "compile/slot.h"
#include "compile/templates.h"
#include "compile/wgsl_ops.h"

namespace weft::compile {
namespace {

using namespace graph;

constexpr int64_t kThreads = 256, kSummaryTeam = 16;

Launch launch(const char* name, int64_t workgroups, int64_t size) {
  const kernels::Variant only{{{{"template", name}, {"threads", kThreads}}}, workgroups};
  return {std::make_shared<kernels::Variants>(name, std::vector{only}), size};
}

void define_logit_quads(KernelBuilder& kernel, const Node* logits) {
  Slot slot(kernel);
  const std::string quad = slot.quad(logits, Index::variable("i", logits->size() / 4) * 4);
  kernel.define(fmt::format("fn logit_quad(i: u32) -> vec4f {{\n{}return {};\n}}\n", slot.code(), quad));
  kernel.values.texts["columns"] = logits->shape[1];
}

Launch fill_summarize(KernelBuilder& kernel, const Node* root) {
  define_logit_quads(kernel, root->input(0));
  kernel.values.texts.insert({{"chunk", root->as<Summarize>().chunk}, {"team", kSummaryTeam}});
  return launch("summarize_logits", ceil_div(root->size() / 2 * kSummaryTeam, kThreads), root->shape[0]);
}

Launch fill_shortlist(KernelBuilder& kernel, const Node* root) {
  define_logit_quads(kernel, root->input(0));
  const auto& [quads, weighed] = root->as<Shortlist>();
  kernel.values.texts.insert({{"listed", quads}, {"weighed", weighed}});
  return launch("shortlist", root->shape[0], root->shape[0]);
}

Launch fill_advance(KernelBuilder& kernel, const Node* root) {
  size_t input = 0;
  for (const char* name : {"logit_at", "summary_at", "step_at", "rule_at", "penalty_at"})
    define_lookup(kernel, name, root->input(++input));
  const auto& [chunk, hypotheses, positions] = root->as<Advance>();
  const Shape& logits = root->input(1)->shape;
  const int64_t sentences = root->input(3)->shape[0];
  kernel.values.texts.insert({{"beams", logits[0] / sentences},
                              {"chunk", chunk},
                              {"columns", logits[1]},
                              {"hypotheses", hypotheses},
                              {"positions", positions}});
  return launch("advance_beams", sentences, sentences);
}

}  // namespace

Launch fill_search(KernelBuilder& kernel, const Node* root) {
  kernel.values.texts["output"] = kernel.write(root, 1);
  kernel.values.lists["reductions"] = {reduction_values("team_sum", Reduce::kSum, DType::kFloat32),
                                       reduction_values("team_max", Reduce::kMax, DType::kFloat32),
                                       reduction_values("team_min", Reduce::kMin, DType::kUint32)};
  if (root->is<Shortlist>()) return fill_shortlist(kernel, root);
  return root->is<Summarize>() ? fill_summarize(kernel, root) : fill_advance(kernel, root);
}

}  // namespace weft::compile
