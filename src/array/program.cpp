#include "array/program.h"

#include <algorithm>

#include "array/checks.h"
#include "base/numbers.h"

namespace weft::array {

using graph::Known;

Array source(compile::StoragePtr storage, DType dtype, Shape shape, Known known) {
  return Array(graph::make_node(graph::Source{std::move(storage), known}, dtype, std::move(shape)));
}

Array zeroed(Shape shape, DType dtype, Known known) {
  check_shape(shape);
  // Whole quads, which is what maps read.
  const int64_t bytes = round_up(graph::count_of(shape), 4) * size_of(dtype);
  return source(std::make_shared<compile::Storage>(gpu::allocate(bytes)), dtype, std::move(shape), known);
}

compile::Storage& storage_of(const Array& evaluated) { return *evaluated.node()->as<graph::Source>().storage; }

std::vector<graph::NodePtr> nodes_of(std::span<const Array> arrays) {
  std::vector<graph::NodePtr> nodes(arrays.size());
  std::ranges::transform(arrays, nodes.begin(), &Array::node);
  return nodes;
}

State::State(Shape shape, DType dtype) : array_(zeroed(std::move(shape), dtype, Known::kAtRun)) {}

void State::grow(int64_t entries) {
  graph::Node& node = *array_.node();
  compile::grow(storage_of(array_), node.bytes() / node.shape[0] * entries);
  node.shape[0] = entries;
}

const gpu::Buffer& State::buffer() const { return *storage_of(array_).buffer; }

Program::Program(std::span<const Array> outputs, compile::PlanOptions options) : plan_(nodes_of(outputs), options) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs_.push_back(source(plan_.output(i), outputs[i].dtype(), outputs[i].shape(), Known::kAtRun));
  }
}

}  // namespace weft::array
