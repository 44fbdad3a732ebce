// Routines. Their templates read `input0(i)`, `input1(i)`, … and write to `$output`.
#include <fmt/format.h>

#include "compile/slot.h"
#include "compile/templates.h"
#include "compile/wgsl_ops.h"

namespace weft::compile {

using namespace graph;

Launch fill_routine(KernelBuilder& kernel, const Node* root) {
  const auto& routine = root->as<Routine>();
  for (size_t i = 0; i < routine.arguments.size(); ++i) {
    kernel.values.texts[fmt::format("argument{}", i)] = kernel.argument(routine.arguments[i]);
  }
  kernel.share_between_sizes(*root);
  for (size_t i = 0; i < root->inputs.size(); ++i) {
    const Node* input = root->input(i);
    Slot slot(kernel);
    const std::string value = slot.value(input, Index::variable("i", input->size()));
    kernel.define(fmt::format("fn input{}(i: u32) -> {} {{\n{}return {};\n}}\n", i, value_type(input->dtype),
                              slot.code(), value));
  }
  if (size_of(root->dtype) == 8) include_arithmetic(kernel, root->dtype);
  kernel.values.texts.insert({{"output", kernel.write(root, 1)}, {"type", value_type(root->dtype)}});
  kernel.values.lists["combined"] = {reduction_values("combined", routine.combine, root->dtype)};
  kernel.values.lists["multiplied"] = {reduction_values("multiplied", Reduce::kProduct, root->dtype)};
  return {kernels::routine_variants(routine), root->size()};
}

}  // namespace weft::compile
