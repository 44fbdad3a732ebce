// Merges neighbouring sorted runs of uint64 in the rows of input0 [rows, length]. A thread writes $tile results: it
// finds by bisection how many of those before them come from the first run.
// Arguments: rows, length, threads for a row, the length of a run (a power of two).
fn run(group: u32) {
  let length = $argument1;
  let run = $argument3;
  let row = (group * THREADS + thread) / $argument2;
  let first = (group * THREADS + thread) % $argument2 * ${tile}u;
  if (row >= $argument0) { return; }
  let done = first & (2u * run - 1u);
  let a_length = min(run, length - (first - done));
  let b_length = min(run, length - (first - done) - a_length);
  let a_start = row * length + first - done;
  let b_start = a_start + a_length;

  var i = done - min(done, b_length);
  for (var end = min(done, a_length); i < end;) {
    let middle = (i + end) / 2u;
    if (less_u64(input0(b_start + done - 1u - middle), input0(a_start + middle))) { end = middle; } else { i = middle + 1u; }
  }
  var j = done - i;
  for (var column = first; column < min(first + ${tile}u, length); column++) {
    let a = input0(a_start + min(i, a_length - 1u));
    let b = input0(min(b_start + j, b_start + b_length - 1u));
    let from_b = i == a_length || (j < b_length && less_u64(b, a));
    $output[row * length + column] = select(a, b, from_b);
    i += u32(!from_b);
    j += u32(from_b);
  }
}
