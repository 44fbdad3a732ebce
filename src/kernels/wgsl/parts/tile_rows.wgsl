// Which rows a workgroup of a tiled matmul takes: the next ROWS of x, or one of the groups of group_routes.wgsl.
// Rows past the end stand for the last one.
#if grouped
var<private> group_expert: u32;
var<private> group_first: u32;
var<private> group_rows: u32;

fn has_row(row: u32) -> bool { return row % ROWS < group_rows; }
fn result_row(row: u32) -> u32 { return group_table(group_first + min(row % ROWS, group_rows - 1u)); }
fn x_row(row: u32) -> u32 { return result_row(row) / ${routes_a_row}u; }
fn weight_row(column: u32, columns: u32) -> u32 { return group_expert * columns + min(column, columns - 1u); }
#else
fn has_row(row: u32) -> bool { return row < parameters.size; }
fn result_row(row: u32) -> u32 { return min(row, parameters.size - 1u); }
fn x_row(row: u32) -> u32 { return result_row(row); }
fn weight_row(column: u32, columns: u32) -> u32 { return min(column, columns - 1u); }
#end

// Neighbouring workgroups share their weights, which then come from the cache.
fn run(group: u32) {
  let row_groups = (parameters.size + ROWS - 1u) / ROWS;
#if grouped
  let entry = group % row_groups * 4u;
  let rows = group_table(entry + 2u);
  if (rows == 0u) { return; }
  group_expert = group_table(entry);
  group_first = group_table(entry + 1u);
  group_rows = rows;
#end
  run_segment(group / row_groups, group % row_groups * ROWS);
}
