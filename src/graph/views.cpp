#include "graph/views.h"

namespace weft::graph {
namespace {

struct Run {
  int64_t size, stride;
};

/// A view's axes, innermost first, with those merged that step through the input as one.
std::vector<Run> runs_of(const Node& view) {
  const std::vector<int64_t>& strides = view.as<View>().strides;
  std::vector<Run> runs;
  for (size_t axis = view.shape.size(); axis-- > 0;) {
    if (view.shape[axis] == 1) continue;
    if (!runs.empty() && strides[axis] == runs.back().stride * runs.back().size) {
      runs.back().size *= view.shape[axis];
    } else {
      runs.push_back({view.shape[axis], strides[axis]});
    }
  }
  return runs;
}

}  // namespace

std::vector<int64_t> row_major_strides(const Shape& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

NodePtr view(const NodePtr& x, Shape shape, View layout) {
  if (x->is<Constant>()) return make_node(x->op, x->dtype, std::move(shape));
  if (count_of(shape) == 0) return make_node(Constant{0}, x->dtype, std::move(shape));
  if (is_reshape(*x)) return view(x->inputs[0], std::move(shape), std::move(layout));
  NodePtr node = make_node(std::move(layout), x->dtype, std::move(shape), {x});
  return node->shape == x->shape && is_reshape(*node) ? x : node;
}

NodePtr reshape(const NodePtr& x, Shape shape) {
  if (shape == x->shape) return x;
  View layout{row_major_strides(shape)};
  return view(x, std::move(shape), std::move(layout));
}

NodePtr broadcast(const NodePtr& x, Shape shape) {
  if (shape == x->shape) return x;
  if (x->is<Constant>()) return view(x, std::move(shape), {});
  std::vector<int64_t> strides(shape.size());
  for (int64_t from_end = 1, inner = 1; from_end <= std::ssize(x->shape); inner *= x->shape.end()[-from_end++])
    strides.end()[-from_end] = x->shape.end()[-from_end] == 1 ? 0 : inner;
  return view(x, std::move(shape), {std::move(strides)});
}

NodePtr permute(const NodePtr& x, std::span<const size_t> axes) {
  const std::vector<int64_t> strides = row_major_strides(x->shape);
  Shape shape;
  View layout;
  for (const size_t axis : axes) {
    shape.push_back(x->shape[axis]);
    layout.strides.push_back(strides[axis]);
  }
  return view(x, shape, layout);
}

NodePtr slice(const NodePtr& x, size_t axis, int64_t start, int64_t count, int64_t step) {
  View layout{row_major_strides(x->shape)};
  layout.offset = start * layout.strides[axis];
  layout.strides[axis] *= step;
  Shape shape = x->shape;
  shape[axis] = count;
  return view(x, shape, layout);
}

bool is_reshape(const Node& node) {
  if (!node.is<View>() || node.as<View>().offset != 0 || node.size() != node.input(0)->size()) return false;
  for (int64_t axis = std::ssize(node.shape), inner = 1; axis-- > 0; inner *= node.shape[axis]) {
    if (node.shape[axis] != 1 && node.as<View>().strides[axis] != inner) return false;
  }
  return true;
}

const Node* under_reshapes(const Node* node) {
  while (is_reshape(*node)) node = node->input(0);
  return node;
}

Index input_index(const Node& view, const Index& element) {
  const std::vector<Run> runs = runs_of(view);
  Index index = view.as<View>().offset;
  int64_t inner = 1;
  for (const Run& run : runs) {
    if (run.stride != 0) {
      const Index steps = element / inner;
      index = index + (&run == &runs.back() ? steps : steps % run.size) * run.stride;
    }
    inner *= run.size;
  }
  return index;
}

Index peeled_input_index(const Node& view, const Index& element) {
  const std::vector<Run> runs = runs_of(view);
  Index index = view.as<View>().offset;
  Index steps = element;
  for (const Run& run : runs) {
    const Index outer = &run == &runs.back() ? 0 : steps / run.size;
    index = index + Index::variable((steps - outer * run.size).text(), run.size) * run.stride;
    steps = outer;
  }
  return index;
}

}  // namespace weft::graph
