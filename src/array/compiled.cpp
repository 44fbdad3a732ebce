#include <weft/compiled.h>

#include <algorithm>

#include "array/program.h"
#include "base/fail.h"
#include "compile/codegen.h"
#include "compile/executable.h"
#include "compile/lower.h"
#include "kernels/tunings.h"

namespace weft {

struct Trace::State {
  std::vector<Array> stand_ins;
  std::vector<std::pair<DType, Shape>> results;
  compile::Inputs inputs;  // The stand-ins, and what the function captured.
  std::shared_ptr<const compile::Executable> executable;
};

Trace::Trace(const ArrayFunction& function, const std::vector<Array>& arguments) {
  auto state = std::make_shared<State>();
  for (const Array& x : arguments) {
    state->stand_ins.push_back(
        array::source(std::make_shared<compile::Storage>(), x.dtype(), x.shape(), graph::Known::kAtCall));
  }
  const std::vector<graph::NodePtr> outputs = array::nodes_of(function(state->stand_ins));
  for (const graph::NodePtr& output : outputs) state->results.emplace_back(output->dtype, output->shape);
  const compile::Outline outline(outputs);
  state->inputs = outline.inputs;
  state->executable = compile::executable_for(outputs, outline);
  state_ = std::move(state);
}

bool Trace::accepts(const std::vector<Array>& arguments) const {
  return std::ranges::equal(arguments, state_->stand_ins, [](const Array& a, const Array& b) {
    return a.dtype() == b.dtype() && a.shape() == b.shape();
  });
}

std::vector<Array> Trace::operator()(const std::vector<Array>& arguments) const {
  if (!accepts(arguments)) fail<ShapeError>("the arguments differ in shape or type from those that were traced");
  eval(arguments);
  const auto storage = [](const Array& x) { return x.node()->as<graph::Source>().storage; };
  compile::Inputs inputs = state_->inputs;
  std::vector<compile::StoragePtr>& sources = inputs.sources;
  for (size_t i = 0; i < arguments.size(); ++i)
    std::ranges::replace(sources, storage(state_->stand_ins[i]), storage(arguments[i]));
  if (std::ranges::any_of(sources, [](const auto& source) { return !source->buffer; })) {
    fail("a compiled function uses another's traced array, which it must take as an argument");
  }
  const std::vector<compile::StoragePtr> storages = state_->executable->run(inputs);
  std::vector<Array> results;
  results.reserve(storages.size());
  for (const auto& [dtype, shape] : state_->results)
    results.push_back(array::source(storages[results.size()], dtype, shape));
  return results;
}

bool is_traced(const Array& x) { return x.node()->known == graph::Known::kAtCall; }

ArrayFunction compiled(ArrayFunction function) {
  return [function = std::move(function), traces = std::vector<Trace>()](const std::vector<Array>& arguments) mutable {
    if (std::ranges::any_of(arguments, is_traced)) return function(arguments);
    const auto found = std::ranges::find_if(traces, [&](const Trace& trace) { return trace.accepts(arguments); });
    return (found != traces.end() ? *found : traces.emplace_back(function, arguments))(arguments);
  };
}

std::vector<KernelText> explain(std::span<const Array> arrays) {
  const std::vector<graph::NodePtr> lowered = compile::lower(array::nodes_of(arrays));
  std::vector<KernelText> texts;
  for (const compile::Kernel& kernel : compile::generate_kernels(lowered, true)) {
    const kernels::Variant& variant = kernels::best_known(*kernel.variants);
    texts.push_back({kernel.variants->problem, variant.workgroups, kernels::wgsl_of(variant, kernel.slots)});
  }
  return texts;
}

}  // namespace weft
