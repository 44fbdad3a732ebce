// A team of threads reduces a row, and then runs the store slot along it.
const TEAM = ${team}u;
#include parts/row_reductions

fn run(group: u32) {
  let row = group * (THREADS / TEAM) + thread / TEAM;
  reduce_row(min(row, parameters.size - 1u), 0u);
  if (row >= parameters.size) { return; }
  for (var step = thread % TEAM; step < $store_steps; step += TEAM) { store(row, step); }
}
