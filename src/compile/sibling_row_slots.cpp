// Maps after reductions over rows of one length that do not wait for each other, such as the norms of queries and keys.
#include <fmt/format.h>

#include "compile/slot.h"
#include "compile/templates.h"

namespace weft::compile {

Launch fill_sibling_rows(KernelBuilder& kernel, std::span<const Segment> segments) {
  const int64_t length = segments[0].reduction->input(0)->shape.back();
  std::vector<const graph::Node*> numbered;  // The reductions so far, whose places make their names differ.
  std::vector<int64_t> rows;
  for (const Segment& segment : segments) {
    RowReductions reductions{segment.reduction->size(), length, 1, numbered};
    Slot slot(kernel, &reductions);
    slot.store(segment.root, reductions.row() * length + graph::Index::variable("step", length / 4) * 4, 4);
    kernel.define(fmt::format("fn store_{}(row: u32, step: u32) {{\n{}}}\n", rows.size(), slot.code()));
    kernels::Values sibling{{{"s", rows.size()}, {"rows", reductions.rows}}};
    sibling.lists["reductions"].swap(kernel.values.lists["reductions"]);
    kernel.values.lists["siblings"].push_back(std::move(sibling));
    numbered.resize(reductions.folded.size());
    rows.push_back(reductions.rows);
  }
  return {kernels::sibling_row_variants(rows, length / 4), rows[0]};
}

}  // namespace weft::compile
