// Routines. Their templates read `input0(i)`, `input1(i)`, … and write with `output(i, value)`.
#include <fmt/format.h>

#include "compile/slot.h"
#include "compile/storage.h"
#include "compile/templates.h"
#include "compile/wgsl_ops.h"

namespace weft::compile {

using namespace graph;

namespace {

/// Whether an element takes more than a few operations, apart from finding its place.
bool is_dear(const Fusion& fusion, const Node* node) {
  constexpr int kMostOperations = 2;
  int operations = 0;
  for (std::vector pending{node}; !pending.empty() && operations <= kMostOperations;) {
    const Node* next = pending.back();
    pending.pop_back();
    if (fusion.stored(next)) continue;
    if (next->is<Function, Decode>()) return true;
    if (next->is<Map, Gather, Concat>()) ++operations;
    for (const NodePtr& input : next->inputs) pending.push_back(input.get());
  }
  return operations > kMostOperations;
}

/// `by_place` has it take a batch, a row and a column, so that a view needs no division.
void define_input(KernelBuilder& kernel, size_t number, const Node* input, bool by_place) {
  Index element = Index::variable("i", input->size());
  if (by_place) {
    const Shape& shape = input->shape;
    element = (Index::variable("batch", shape[0]) * shape[1] + Index::variable("row", shape[1])) * shape[2] +
              Index::variable("column", shape[2]);
  }
  Slot slot(kernel);
  const std::string value = slot.value(input, element);
  kernel.define(fmt::format("fn input{}({}) -> {} {{\n{}return {};\n}}\n", number,
                            by_place ? "batch: u32, row: u32, column: u32" : "i: u32", value_type(input->dtype),
                            slot.code(), value));
}

}  // namespace

Launch fill_routine(KernelBuilder& kernel, const Node* root) {
  const auto& routine = root->as<Routine>();
  const bool product = routine.name == "matmul_batches";
  for (size_t i = 0; i < routine.arguments.size(); ++i) {
    kernel.values.texts[fmt::format("argument{}", i)] = kernel.argument(routine.arguments[i]);
  }
  for (const NodePtr& input : root->inputs) {
    // A product reads each element many times.
    if (product && is_dear(kernel.fusion, input.get())) kernel.misfits.push_back(input.get());
  }
  kernel.share_between_sizes(*root);
  for (size_t i = 0; i < root->inputs.size(); ++i) define_input(kernel, i, root->input(i), product);
  const std::string_view type = value_type(root->dtype);
  kernel.define(fmt::format("fn output(i: u32, value: {}) {{ {} }}\n", type, kernel.write_at(root, 1, "i", "value")));
  // The binding itself, for a template that reads its own results.
  if (count_parts(root->bytes()) == 1) kernel.values.texts["output"] = kernel.write(root, 1);

  const bool wide = size_of(root->dtype) == 8;
  if (wide) include_arithmetic(kernel, root->dtype);
  kernel.values.texts.insert({{"type", type},
                              {"input_type", value_type(root->input(0)->dtype)},
                              {"wide", wide},
                              {"long", wide && is_integer(root->dtype)}});
  kernel.values.lists["combined"] = {reduction_values("combined", routine.combine, root->dtype)};
  kernel.values.lists["multiplied"] = {reduction_values("multiplied", Reduce::kProduct, root->dtype)};
  const double operations = product ? 2.0 * root->size() * root->input(0)->shape[2] : 0;
  return {kernels::routine_variants(routine, operations), root->size()};
}

}  // namespace weft::compile
