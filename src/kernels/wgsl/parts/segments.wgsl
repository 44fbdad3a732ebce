// Products of the same x share a kernel, and so may matvecs of different ones.
// Each segment takes the next range of workgroups, COLUMNS columns for each.
fn run_segment(column_group: u32, first_row: u32) {
  var group = column_group;
#each segments
  {
    const GROUPS = (${columns}u + COLUMNS - 1u) / COLUMNS;
    if (group < GROUPS) {
  #if own_loads
      own_segment = ${s}u;
  #end
      segment_$s(group * COLUMNS, first_row);
      return;
    }
    group -= GROUPS;
  }
#end
}
