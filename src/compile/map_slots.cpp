// Kernels that are all slots: maps, and maps after reductions over their rows.
#include <fmt/format.h>

#include "compile/slot.h"
#include "compile/templates.h"

namespace weft::compile {

using graph::Index;
using graph::Node;

Launch fill_map(KernelBuilder& kernel, const Node* root) {
  const int width = store_width(root);
  const int64_t steps = stepped(root)->size() / width;
  const int tail = static_cast<int>(stepped(root)->size() % width);

  Slot whole(kernel);
  if (steps > 0) whole.store(root, Index::variable("step", steps) * width, width);
  kernel.define(fmt::format("fn store(step: u32) {{\n{}}}\n", whole.code()));
  if (tail > 0) {
    Slot last(kernel);
    last.store(root, steps * width, width, tail);
    kernel.define(fmt::format("fn store_tail() {{\n{}}}\n", last.code()));
    kernel.values.texts["ragged"] = true;
  }
  return {kernels::map_variants(steps + (tail > 0 ? 1 : 0)), steps};
}

Launch fill_rows(KernelBuilder& kernel, const Node* root, const Node* reduction) {
  RowReductions reductions{reduction->size(), reduction->input(0)->shape.back(), 1};
  const int64_t length = stepped(root)->size() / reductions.rows;
  const int width = length % 4 == 0 ? store_width(root) : 1;
  // The root must be a row, or one element, for each of the reduction's rows. Half a word of f16 cannot be written.
  if (stepped(root)->size() % reductions.rows != 0 || (length != 1 && length != reductions.length) ||
      (width == 1 && root->dtype == DType::kFloat16)) {
    kernel.misfits.push_back(reduction);
    return {};
  }
  Slot slot(kernel, &reductions);
  slot.store(root, reductions.row() * length + Index::variable("step", length / width) * width, width);
  kernel.define(fmt::format("fn store(row: u32, step: u32) {{\n{}}}\n", slot.code()));
  kernel.values.texts["store_steps"] = length / width;
  return {kernels::row_variants(reductions.rows, reductions.length / reductions.width()), reductions.rows};
}

}  // namespace weft::compile
