// Reductions over a row, folded into the kernel that uses them. Each has a slot `term(row, step)`, and may use those
// before it. The slots find the results in `${name}_result`.
var<workgroup> team_scratch: array<u32, THREADS>;
#each reductions
  #include parts/team_reduce
#end

fn reduce_row(row: u32, kept_at: u32) {
#include parts/reduce_row
}
