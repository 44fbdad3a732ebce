// For each key of input1, counts by bisection the sorted keys of input0 that come before it. Keys are uint32 or uint64.
// Arguments: the length of input0, and whether equal keys count.
fn run(group: u32) {
  let i = group * THREADS + thread;
  if (i >= parameters.size) { return; }
  let key = vec2u(input1(i));
  var low = 0u;
  for (var high = $argument0; low < high;) {
    let middle = (low + high) / 2u;
    let other = vec2u(input0(middle));
    let before = select(other.y < key.y, select(other.x < key.x, $argument1 != 0u, other.x == key.x), other.y == key.y);
    if (before) { low = middle + 1u; } else { high = middle; }
  }
  output(i, i32(low));
}
