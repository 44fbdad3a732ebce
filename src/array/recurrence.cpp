#include "array/recurrence.h"

#include <weft/ops.h>

#include "array/checks.h"
#include "graph/node.h"

namespace weft::array {
namespace {

Array recurrence(graph::Recurrence op, const Array& states, const StateSlots& slots, const Array& value,
                 const std::vector<Array>& others) {
  const int64_t rows = value.shape(0);
  if (slots.targets.size() != rows || (slots.sources.size() != 1 && slots.sources.size() != rows)) {
    fail<ShapeError>("{} rows cannot go from {} states to {}", rows, slots.sources.size(), slots.targets.size());
  }
  std::vector inputs{states.node(), concat({slots.targets, slots.sources}, 0).node(), value.node()};
  for (const Array& other : others) inputs.push_back(other.node());
  return Array(graph::make_node(op, DType::kFloat32, value.shape(), std::move(inputs)));
}

}  // namespace

Array recur(const Array& states, const StateSlots& slots, const MatrixRecurrence& step) {
  const int64_t rows = step.value.shape(0), heads = states.shape(1);
  const int64_t value_dim = states.shape(2), key_dim = states.shape(3);
  if (step.value.shape() != Shape{rows, heads, value_dim})
    fail<ShapeError>("the values {} do not suit the states {}", step.value.shape(), states.shape());
  if (value_dim % 4 != 0 || key_dim % 4 != 0 || key_dim > 256) {
    fail<ShapeError>("a recurrent head's sizes must be multiples of 4, with keys of up to 256, not {} and {}",
                     value_dim, key_dim);
  }
  const auto spread = [&](const Array& x) { return broadcast_to(x, {rows, heads, key_dim}); };
  std::vector others{spread(step.key), spread(step.decay), spread(step.query)};
  if (step.a && step.b) others.push_back(stack({spread(*step.a), spread(*step.b)}, 0));
  return recurrence({.reads_first = step.reads_first}, states, slots, step.value, others);
}

Array recur(const Array& states, const StateSlots& slots, const MeanRecurrence& step) {
  const Shape shape{step.value.shape(0), states.shape(2)};
  if (step.value.shape() != shape || shape[1] % 4 != 0)
    fail<ShapeError>("the values {} are not whole quads that suit the states {}", step.value.shape(), states.shape());
  return recurrence(
      {.weighted_mean = true}, states, slots, step.value,
      {broadcast_to(step.key, shape), broadcast_to(step.log_decay, shape), broadcast_to(step.bonus, shape)});
}

}  // namespace weft::array
