// Attention and sampling. They read their large inputs from buffers, and their small ones through slots.
#include <fmt/format.h>

#include <bit>
#include <numbers>

#include "compile/slot.h"
#include "compile/templates.h"
#include "compile/wgsl_ops.h"

namespace weft::compile {

using namespace graph;

void define_lookup(KernelBuilder& kernel, std::string_view name, const Node* node) {
  Slot slot(kernel);
  const std::string value = slot.value(node, Index::variable("i", node->size()));
  kernel.define(
      fmt::format("fn {}(i: u32) -> {} {{\n{}return {};\n}}\n", name, value_type(node->dtype), slot.code(), value));
}

Launch fill_attention(KernelBuilder& kernel, const Node* root) {
  const kernels::AttentionProblem problem(*root);
  const Attention& options = problem.options;
  define_lookup(kernel, "position_at", root->input(3));
  define_lookup(kernel, "page_at", root->input(4));
  if (!options.causal) define_lookup(kernel, "first_key_at", root->input(5));
  if (options.bias_reach > 0) define_lookup(kernel, "bias_at", root->inputs.back().get());
  const auto in_base_2 = [&](float value) {
    return kernel.constant(std::bit_cast<uint32_t>(value * std::numbers::log2e_v<float>), DType::kFloat32);
  };
  const bool byte_keys = root->input(1)->dtype == DType::kInt8;
  kernel.values.texts.insert({
      {"queries", kernel.read(root->input(0))},
      {"byte_keys", byte_keys},
      {"keys", byte_keys ? kernel.read(root->input(1)) : kernel.read_raw(root->input(1))},
      {"values", byte_keys ? kernel.read(root->input(2)) : kernel.read_raw(root->input(2))},
      {"output", kernel.write(root)},
      {"dim", problem.dim},
      {"heads", problem.heads},
      {"kv_heads", problem.kv_heads},
      {"splits", options.splits},
      {"split_output", options.splits > 1},
      {"page_tokens", options.page_tokens},
      {"bias_reach", options.bias_reach},
      {"half_result", root->dtype == DType::kFloat16},
      {"table_pages", root->input(4)->shape[1]},
      {"table_a_row", problem.tables > 1},
      {"scale", in_base_2(options.scale)},
      {"softcap", options.softcap > 0 ? in_base_2(options.softcap) : ""},
      {"causal", options.causal},
      {"window", options.window},
  });
  return {kernels::attention_variants(problem), problem.rows};
}

Launch fill_sample(KernelBuilder& kernel, const Node* root) {
  const Node* logits = root->input(1);
  define_lookup(kernel, "setting_at", root->input(2));
  define_lookup(kernel, "seed_at", root->input(3));
  define_lookup(kernel, "place_at", root->input(4));
  kernel.values.texts.insert(
      {{"logits", kernel.read(logits)}, {"output", kernel.write(root, 1)}, {"quads", logits->shape[1] / 4}});
  kernel.values.lists["reductions"] = {reduction_values("team_sum", Reduce::kSum, DType::kFloat32),
                                       reduction_values("team_max", Reduce::kMax, DType::kFloat32),
                                       reduction_values("team_min", Reduce::kMin, DType::kUint32)};
  return {kernels::sample_variants(logits->shape[0], logits->shape[1] / 4), logits->shape[0]};
}

}  // namespace weft::compile
