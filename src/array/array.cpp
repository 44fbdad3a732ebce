#include <weft/ops.h>

#include <algorithm>

#include "array/checks.h"
#include "array/program.h"

namespace weft {
namespace {

Array source(compile::StoragePtr storage, DType dtype, Shape shape) {
  return Array(graph::make_node(graph::Source{std::move(storage)}, dtype, std::move(shape)));
}

compile::Storage& storage_of(const Array& x) { return *x.node()->as<graph::Source>().storage; }

std::vector<graph::NodePtr> nodes_of(std::span<const Array> arrays) {
  std::vector<graph::NodePtr> nodes(arrays.size());
  std::ranges::transform(arrays, nodes.begin(), &Array::node);
  return nodes;
}

Array zeroed(Shape shape, DType dtype) {
  array::check_shape(shape);
  auto storage = std::make_shared<compile::Storage>(gpu::allocate(graph::count_of(shape) * size_of(dtype)));
  return source(std::move(storage), dtype, std::move(shape));
}

}  // namespace

Array::Array(std::span<const std::byte> bytes, DType dtype, Shape shape) : Array(zeroed(std::move(shape), dtype)) {
  if (std::ssize(bytes) != node_->bytes()) {
    fail<ShapeError>("{} bytes do not fill a {} array of shape {}", bytes.size(), name_of(dtype), node_->shape);
  }
  constexpr size_t kBulk = size_t{1} << 18;
  const gpu::Buffer& buffer = *storage_of(*this).buffer;
  const size_t whole = bytes.size() / 4 * 4;
  (whole < kBulk ? gpu::write : gpu::upload)(buffer, 0, bytes.first(whole));
  if (whole < bytes.size()) {
    std::array<std::byte, 4> last{};
    std::ranges::copy(bytes.subspan(whole), last.begin());
    gpu::write(buffer, static_cast<int64_t>(whole), last);
  }
}

const Shape& Array::shape() const { return node_->shape; }
int64_t Array::shape(int axis) const { return node_->shape[array::checked_axis(*this, axis)]; }
int64_t Array::size() const { return node_->size(); }
DType Array::dtype() const { return node_->dtype; }

void Array::read(DType dtype, std::span<std::byte> bytes) const {
  const Array converted = astype(*this, dtype);
  eval({&converted, 1});
  gpu::finish_read(gpu::start_read(*storage_of(converted).buffer, std::ssize(bytes)), bytes);
}

void eval(std::span<const Array> arrays) {
  if (std::ranges::all_of(arrays, [](const Array& x) { return x.node()->is<graph::Source>(); })) return;
  array::Program program(arrays);
  program.run();
  gpu::flush();
  for (size_t i = 0; i < arrays.size(); ++i) *arrays[i].node() = *program.output(i).node();
}

namespace array {

State::State(Shape shape, DType dtype) : array_(zeroed(std::move(shape), dtype)) {}

void State::grow(int64_t entries) {
  graph::Node& node = *array_.node();
  compile::grow(storage_of(array_), node.bytes() / node.shape[0] * entries);
  node.shape[0] = entries;
}

const gpu::Buffer& State::buffer() const { return *storage_of(array_).buffer; }

Program::Program(std::span<const Array> outputs, compile::PlanOptions options) : plan_(nodes_of(outputs), options) {
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs_.push_back(source(plan_.output(i), outputs[i].dtype(), outputs[i].shape()));
}

}  // namespace array
}  // namespace weft
