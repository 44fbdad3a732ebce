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

/// What a map reads.
struct Reach {
  /// The unstored nodes at which an element stops needing just the same element of their inputs, or a scalar. Without
  /// any, one shader serves every size, even in a program.
  std::vector<const Node*> moves;
  /// Each byte of the result needs only the buffers' bytes at the same place, and stored scalars.
  bool byte_for_byte = true;

  Reach(const Fusion& fusion, const Node* root) {
    NodeSet seen;
    for (std::vector pending{overwrites(root) ? stepped(root) : root}; !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      if (node != root && fusion.stored(node)) {
        byte_for_byte &= node->bytes() == root->bytes();
      } else if (node->is<graph::View>() && node->input(0)->size() == 1) {
        byte_for_byte &= fusion.stored(node->input(0));
      } else if (node->is<graph::Map, graph::Function, graph::Constant, graph::Iota>() || is_reshape(*node)) {
        byte_for_byte &= !node->is<graph::Iota>();
        for (const graph::NodePtr& input : node->inputs) {
          if (seen.insert(input.get()).second) pending.push_back(input.get());
        }
      } else {
        byte_for_byte = false;
        moves.push_back(node);
      }
    }
  }
};

/// If neighbours in memory lie far apart in a view, as in a transpose, how many elements apart. Otherwise 0.
int64_t transposed_length(const Node& node) {
  if (!node.is<graph::View>()) return 0;
  const std::vector<int64_t>& strides = node.as<graph::View>().strides;
  for (int64_t axis = std::ssize(strides) - 1, length = 1; axis >= 0; length *= node.shape[axis--]) {
    if (node.shape[axis] == 1) continue;
    if (length == 1 && std::abs(strides[axis]) < graph::kNarrowestColumns) return 0;
    if (std::abs(strides[axis]) == 1) return std::min(length, node.size() / length) < kernels::kMapTile ? 0 : length;
  }
  return 0;
}

/// Whether the rows are short, and lie across memory, so that neighbouring threads do best with a row each.
bool runs_across(const Node& rows) {
  return rows.is<graph::View>() && rows.shape.back() <= graph::kLongestColumn &&
         std::abs(rows.as<graph::View>().strides.back()) >= graph::kNarrowestColumns;
}

}  // namespace

Launch fill_map(KernelBuilder& kernel, const Node* root) {
  const int width = store_width(root);
  const auto [moves, byte_for_byte] = Reach(kernel.fusion, root);
  if (byte_for_byte) kernel.take_parts_in_turn(*root, width);
  kernel.share_between_sizes(*root);
  // Rows that are not whole quads then need no tail, and the shader does not depend on how they fall.
  const bool overruns = moves.empty() || (kernel.sizes_are_data() && !scatters(root) &&
                                          (root->shape.empty() || root->shape.back() % width != 0));
  const int64_t size = overruns ? round_up(root->size(), width) : stepped(root)->size();
  const int64_t steps = size / width;
  const int tail = static_cast<int>(size % width);

  // Bound for writing first, so that reads of the target share the binding.
  if (overwrites(root)) kernel.write_at(root, width, "", "");
  Slot whole(kernel);
  if (overruns) whole.allow_overrun();
  if (steps > 0) whole.store(root, Index::variable("step", overruns ? steps + 1 : steps) * width, width);
  kernel.define(fmt::format("fn store(step: u32) {{\n{}}}\n", whole.code()));
  if (tail > 0) {
    Slot last(kernel);
    last.store(root, steps * width, width, tail);
    kernel.define(fmt::format("fn store_tail() {{\n{}}}\n", last.code()));
    kernel.values.texts["ragged"] = true;
  }
  for (const Node* move : moves) {
    const int64_t length = kernel.sizes_are_data() ? transposed_length(*move) : 0;
    if (length == 0) continue;
    kernel.values.texts.insert({{"row_length", kernel.argument(length)}, {"width", width}});
    return {kernels::tiled_map_variants(root->size() / length, ceil_div(length, width)), root->size() / length};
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
  kernel.share_between_sizes(*root);
  const bool across = runs_across(*reduction->input(0));
  reductions.strided = across && kernel.sizes_are_data();
  Slot slot(kernel, &reductions);
  slot.store(root, reductions.row() * length + Index::variable("step", length / width) * width, width);
  kernel.define(fmt::format("fn store(row: u32, step: u32) {{\n{}}}\n", slot.code()));
  kernel.values.texts["store_steps"] = kernel.text(length / width);
  const int64_t steps = reductions.length / reductions.width();
  return {kernel.sizes_are_data() ? kernels::shared_row_variants(reductions.rows, steps, reductions.width(), across)
                                  : kernels::row_variants(reductions.rows, across ? 1 : steps),
          reductions.rows};
}

}  // namespace weft::compile
