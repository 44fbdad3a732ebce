// Several jobs for rows.wgsl in one dispatch, whose rows are equally long. Each takes the next range of workgroups.
const TEAM = ${team}u;
const OWN_ROWS = THREADS / TEAM;
var<workgroup> team_scratch: array<u32, THREADS>;

#each siblings
  #each reductions
    #include parts/team_reduce
  #end

fn sibling_$s(own_row: u32) {
  let row = min(own_row, ${rows}u - 1u);
  let kept_at = 0u;
  #include parts/reduce_row
  if (own_row != row) { return; }
  for (var step = thread % TEAM; step < $row_steps; step += TEAM) { store_$s(row, step); }
}
#end

fn run(first_group: u32) {
  var group = first_group;
#each siblings
  {
    const GROUPS = (${rows}u + OWN_ROWS - 1u) / OWN_ROWS;
    if (group < GROUPS) {
      sibling_$s(group * OWN_ROWS + thread / TEAM);
      return;
    }
    group -= GROUPS;
  }
#end
}
