// What the two stages of the stable merge sort share. Each thread has $tile elements, an odd count, so that the
// threads' elements lie in different banks.
// Arguments: the length of a row, and the length of a run.
#include parts/sort_keys
const OWN = ${tile}u;
const HELD = OWN * THREADS;
var<workgroup> held: array<$type, HELD + OWN + 1u>;  // A merge reads a little past its end.
var<private> own: array<$type, OWN>;

// Merges the runs of `held` from `a` to `b` and from `b` to `end`, and keeps the results from number `done` on. It
// finds by bisection how many of those before them come from the first run.
fn merge(a: u32, b: u32, end: u32, done: u32) {
  var i = done - min(done, end - b);
  for (var high = min(done, b - a); i < high;) {
    let middle = (i + high) / 2u;
    let fewer = rank(held[b + done - 1u - middle]) < rank(held[a + middle]);
    high = select(high, middle, fewer);
    i = select(middle + 1u, i, fewer);
  }
  var j = b + done - i;
  i += a;
  var left = held[i];
  var right = held[j];
#for k tile
  {
    let from_right = (j < end) & ((i >= b) | (rank(right) < rank(left)));
    own[$k] = select(left, right, from_right);
    i += u32(!from_right);
    j += u32(from_right);
    let next = held[select(i, j, from_right)];
    left = select(next, left, from_right);
    right = select(right, next, from_right);
  }
#end
}

// Replaces what the workgroup holds with its threads' own elements.
fn hold_own() {
  workgroupBarrier();
#for k tile
  held[thread * OWN + ${k}u] = own[$k];
#end
  workgroupBarrier();
}
