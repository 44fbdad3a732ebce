// Reductions over a row, folded into the kernel that uses them. Each has a slot `term(row, step)`, and may use those
// before it. The slots find the results in `${name}_result`.
var<workgroup> team_scratch: array<u32, THREADS>;
#each reductions
  #include parts/team_reduce
#end

fn reduce_row(row: u32, kept_at: u32) {
#each reductions
  {
    var total = $identity;
    for (var first = 0u; first < $row_steps; first += TEAM) {
      let step = first + thread % TEAM;
      if ($row_steps % TEAM == 0u || step < $row_steps) { total = ${name}_pair(total, ${name}_term(row, step)); }
    }
    ${name}_result[kept_at] = $name(total);
  }
#end
}
