// Kernels that are all slots: maps, and maps after reductions over their rows.
#include <fmt/format.h>

#include "base/numbers.h"
#include "compile/slot.h"
#include "compile/templates.h"
#include "graph/views.h"

namespace weft::compile {

using graph::Index;
using graph::Node;

namespace {

/// Whether each element of the root needs only the same element of buffers, and scalars. Its last quad may then run on
/// into the buffers' padding, and one shader serves every size.
bool is_flat(const Fusion& fusion, const Node* root) {
  NodeSet seen;
  for (std::vector pending{root}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node->is<graph::View>() && node->input(0)->size() == 1) continue;
    if (!node->is<graph::Map, graph::Function, graph::Constant, graph::Iota>() && !is_reshape(*node)) return false;
    for (const graph::NodePtr& input : node->inputs) {
      if (!fusion.stored(input.get()) && seen.insert(input.get()).second) pending.push_back(input.get());
    }
  }
  return true;
}

/// Whether the rows are short, and lie across memory, so that neighbouring threads do best with a row each.
bool runs_across(const Node& rows) {
  return rows.is<graph::View>() && rows.shape.back() <= graph::kLongestColumn &&
         std::abs(rows.as<graph::View>().strides.back()) >= graph::kNarrowestColumns;
}

}  // namespace

Launch fill_map(KernelBuilder& kernel, const Node* root) {
  const int width = store_width(root);
  const bool flat = is_flat(kernel.fusion, root);
  kernel.share_between_sizes(*stepped(root));
  // Rows that are not whole quads then need no tail, and the shader does not depend on how they fall.
  const bool hold_within = !flat && kernel.sizes_are_data() && !root->is<graph::Scatter>() &&
                           (root->shape.empty() || root->shape.back() % width != 0);
  const int64_t size = flat || hold_within ? round_up(root->size(), width) : stepped(root)->size();
  const int64_t steps = size / width;
  const int tail = static_cast<int>(size % width);

  Slot whole(kernel);
  if (steps > 0)
    whole.store(root, Index::variable("step", flat ? steps + 1 : steps) * width, width, width, hold_within);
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
  // The root must be a row, or one element, for each of the reduction's rows. Part of a word cannot be written.
  if (stepped(root)->size() % reductions.rows != 0 || (length != 1 && length != reductions.length) ||
      (width == 1 && size_of(root->dtype) < 4)) {
    kernel.misfits.push_back(reduction);
    return {};
  }
  kernel.share_between_sizes(*reduction->input(0));
  Slot slot(kernel, &reductions);
  slot.store(root, reductions.row() * length + Index::variable("step", length / width) * width, width);
  kernel.define(fmt::format("fn store(row: u32, step: u32) {{\n{}}}\n", slot.code()));
  kernel.values.texts["store_steps"] = kernel.text(length / width);
  return {kernels::row_variants(reductions.rows,
                                runs_across(*reduction->input(0)) ? 1 : reductions.length / reductions.width()),
          reductions.rows};
}

}  // namespace weft::compile
