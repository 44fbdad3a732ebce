#include <weft/ops.h>

#include <algorithm>

#include "array/checks.h"
#include "array/in_place.h"
#include "array/program.h"
#include "array/ranges.h"
#include "compile/executable.h"
#include "gpu/reads.h"

namespace weft {
namespace {

using namespace graph;

/// A longer chain of operations is submitted, so that a loop's graph stays small.
constexpr int64_t kDeepestLazy = 128;

void check_device_has(DType dtype) {
  if (real_type(dtype) != DType::kFloat64) return;
  const DeviceInfo& device = gpu::capabilities().info;
  if (std::ranges::find(device.features, "f64") == device.features.end()) {
    fail<DeviceError>("{} needs the feature f64, which {} lacks or WEFT_DISABLE names", name_of(dtype), device.name);
  }
}

void check_fills(size_t bytes, DType dtype, const Shape& shape) {
  array::check_shape(shape);
  if (static_cast<int64_t>(bytes) != count_of(shape) * size_of(dtype)) {
    fail<ShapeError>("{} bytes do not fill a {} array of shape {}", bytes, name_of(dtype), shape);
  }
}

void send(const gpu::Buffer& buffer, std::span<const std::byte> bytes) {
  constexpr size_t kBulk = size_t{1} << 18;
  const size_t whole = bytes.size() / 4 * 4;
  if (whole > 0) (whole < kBulk ? gpu::write : gpu::upload)(buffer, 0, bytes.first(whole));
  if (whole < bytes.size()) {
    std::array<std::byte, 4> last{};
    std::ranges::copy(bytes.subspan(whole), last.begin());
    gpu::write(buffer, static_cast<int64_t>(whole), last);
  }
}

/// The bytes of an array that one part of its storage holds.
template <class Byte>
std::span<Byte> in_part(std::span<Byte> bytes, size_t part) {
  const size_t each = compile::part_bytes(std::ssize(bytes));
  return bytes.subspan(part * each, std::min(each, bytes.size() - part * each));
}

Array uploaded(std::span<const std::byte> bytes, DType dtype, Shape shape) {
  check_fills(bytes.size(), dtype, shape);
  const compile::StoragePtr storage = compile::pooled_storage(std::ssize(bytes));
  for (size_t i = 0; i <= storage->later_parts.size(); ++i) send(*storage->part(i), in_part(bytes, i));
  storage->range = array::range_on_host(bytes, dtype);
  return array::source(storage, dtype, std::move(shape));
}

/// Adds the nodes that an earlier evaluation computed and did not keep, where new work builds on them. Otherwise a loop
/// that reads a little at each step would compute its whole history each time. What is larger than any source is left.
void add_reused(std::span<Node* const> order, std::vector<NodePtr>& outputs) {
  int64_t largest = 0;
  for (const Node* node : order) largest = std::max(largest, node->is<Source>() ? node->size() : 0);
  for (const Node* node : order) {
    if (node->computed_before) continue;
    for (const NodePtr& input : node->inputs) {
      const bool free = input->inputs.empty() || (input->is<View>() && input->input(0)->inputs.empty());
      if (input->computed_before && !free && input->known == Known::kNow && input->size() <= largest) {
        outputs.push_back(input);
      }
    }
  }
  for (Node* node : order) {
    if (!node->is<Source>()) node->computed_before = true;
  }
}

}  // namespace

Array::Array(NodePtr node) : node_(std::move(node)) {
  check_device_has(node_->dtype);
  if (node_->depth > kDeepestLazy && node_->known == Known::kNow) eval({this, 1});
}

Array::Array(std::span<const std::byte> bytes, DType dtype, Shape shape)
    : Array(uploaded(bytes, dtype, std::move(shape))) {}

const Shape& Array::shape() const { return node_->shape; }
int64_t Array::shape(int axis) const { return node_->shape[array::checked_axis(*this, axis)]; }
int64_t Array::size() const { return node_->size(); }
DType Array::dtype() const { return node_->dtype; }

void Array::read(DType dtype, std::span<std::byte> bytes) const {
  check_fills(bytes.size(), dtype, shape());
  const Array converted = astype(*this, dtype);
  eval({&converted, 1});
  const compile::Storage& storage = array::storage_of(converted);
  for (size_t i = 0; i <= storage.later_parts.size(); ++i) gpu::download(*storage.part(i), in_part(bytes, i));
}

void eval(std::span<const Array> arrays) {
  std::vector<NodePtr> outputs;
  for (const Array& x : arrays) {
    if (x.node()->known == Known::kAtCall) {
      fail("the elements of an array are needed while a function is traced, and they depend on its arguments");
    }
    if (!x.node()->is<Source>()) outputs.push_back(x.node());
  }
  if (outputs.empty()) return;
  compile::Outline outline(outputs);
  const size_t asked = outputs.size();
  add_reused(outline.order, outputs);
  array::assign_in_place(outline.order, outputs);
  const NodePtr overwrite = outputs.size() == 1 ? array::map_in_place(outline.order, outputs[0]) : nullptr;
  const std::span<const NodePtr> computed = overwrite ? std::span(&overwrite, 1) : outputs;
  if (overwrite || outputs.size() > asked) outline = compile::Outline(computed);
  const std::vector<compile::StoragePtr> results = compile::executable_for(computed, outline)->run(outline.inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i]->op = Source{results[i], outputs[i]->known};
    outputs[i]->inputs.clear();
    outputs[i]->depth = 0;
  }
}

void synchronize() { gpu::wait(); }

}  // namespace weft
