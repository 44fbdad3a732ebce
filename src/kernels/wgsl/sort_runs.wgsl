// Sorts each run of $tile uint64 in the rows of input0 [rows, length], by a bitonic network in workgroup memory.
// Arguments: rows, length, runs in a row.
const RUN = ${tile}u;
const HELD = 4u * THREADS;
var<workgroup> held: array<vec2u, HELD>;

// The element that a workgroup holds at `place`, and whether there is one.
fn element(group: u32, place: u32) -> vec2u {
  let run = group * (HELD / RUN) + place / RUN;
  let row = run / $argument2;
  let column = run % $argument2 * RUN + place % RUN;
  return vec2u(row * $argument1 + column, u32(row < $argument0 && column < $argument1));
}

fn run(group: u32) {
  for (var place = thread; place < HELD; place += THREADS) {
    let at = element(group, place);
    held[place] = ~vec2u();
    if (at.y != 0u) { held[place] = input0(at.x); }
  }
  for (var size = 2u; size <= RUN; size *= 2u) {
    for (var gap = size / 2u; gap > 0u; gap /= 2u) {
      workgroupBarrier();
      for (var pair = thread; pair < HELD / 2u; pair += THREADS) {
        let low = 2u * pair - (pair & (gap - 1u));
        // The first step of a merge mirrors its second half, so that every comparison points the same way.
        let high = low ^ select(gap, size - 1u, 2u * gap == size);
        let a = held[low];
        let b = held[high];
        if (less_u64(b, a)) {
          held[low] = b;
          held[high] = a;
        }
      }
    }
  }
  workgroupBarrier();
  for (var place = thread; place < HELD; place += THREADS) {
    let at = element(group, place);
    if (at.y != 0u) { $output[at.x] = held[place]; }
  }
}
