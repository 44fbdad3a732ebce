// Merges neighbouring sorted runs in the rows of input0. A workgroup writes HELD results, and a run is a multiple of that.
#include parts/merge

const PROBES = 16u;
var<workgroup> passed: array<u32, 2u * PROBES>;
var<workgroup> splits: array<u32, 4>;

fn run(group: u32) {
  let length = $argument0;
  let span = $argument1;
  let tiles = (length - 1u) / HELD + 1u;
  let first = group % tiles * HELD;
  let count = min(HELD, length - first);
  let done = first % (2u * span);
  let a_length = min(span, length - (first - done));
  let b_length = min(span, length - (first - done) - a_length);
  let a_start = group / tiles * length + first - done;
  let b_start = a_start + a_length;

  // How many results before the workgroup's first, and before its end, come from the first run. Each probe waits for
  // memory, so there are several at once.
  let side = thread / PROBES;
  let results = done + min(side, 1u) * count;
  var low = results - min(results, b_length);
  var high = min(results, a_length);
  for (var open = span; open > 0u; open /= PROBES) {
    let stride = (high - low + PROBES - 1u) / PROBES;
    let probe = low + (thread % PROBES + 1u) * stride - 1u;
    if (side < 2u) {
      passed[thread] = u32(stride > 0u && probe < high &&
                           rank(input0(a_start + probe)) <= rank(input0(b_start + results - 1u - probe)));
    }
    workgroupBarrier();
    if (side < 2u && stride > 0u) {
      for (var i = 0u; i < PROBES; i++) { low += passed[side * PROBES + i] * stride; }
      high = min(high, low + stride - 1u);
    }
    workgroupBarrier();
  }
  if (side < 2u && thread % PROBES == 0u) { splits[side] = low; }
  workgroupBarrier();

  let a_count = splits[1] - splits[0];
  let a_first = a_start + splits[0];
  let b_first = b_start + done - splits[0];
#for k tile
  {
    let at = min(${k}u * THREADS + thread, count - 1u);
    held[${k}u * THREADS + thread] = input0(select(b_first - a_count, a_first, at < a_count) + at);
  }
#end
  workgroupBarrier();
  if (thread * OWN < count) { merge(0u, a_count, count, thread * OWN); }
  hold_own();
#for k tile
  if (${k}u * THREADS + thread < count) { output(a_start + done + ${k}u * THREADS + thread, held[${k}u * THREADS + thread]); }
#end
}
