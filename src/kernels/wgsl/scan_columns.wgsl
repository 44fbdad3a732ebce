// Running totals down columns. A thread works through a segment of one, and has $tile loads in flight.
// input0 is [outer, length, inner]. input1 is [outer, segments, inner]: the total of all that comes before each segment.
// Arguments: outer, length, inner, the length of a segment.
#each combined
fn pair(a: $type, b: $type) -> $type { return $combine; }
#end

fn run(group: u32) {
  let length = $argument1;
  let inner = $argument2;
  let span = $argument3;
  let segments = (length - 1u) / span + 1u;
  let item = group * THREADS + thread;
  let outer = item / inner / segments;
  if (outer >= $argument0) { return; }
  let first = item / inner % segments * span;
  let start = (outer * length + first) * inner + item % inner;
  let count = min(span, length - first);

  var total = input1(item);
  for (var done = 0u; done < count; done += ${tile}u) {
  #for i tile
    let term$i = input0(start + min(done + ${i}u, count - 1u) * inner);
  #end
  #for i tile
    total = pair(total, term$i);
    if (done + ${i}u < count) { output(start + (done + ${i}u) * inner, total); }
  #end
  }
}
