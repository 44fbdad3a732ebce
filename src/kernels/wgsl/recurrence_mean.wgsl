// RWKV-4's recurrence: each channel's mean of its values so far, weighted by exp(key), with older ones decayed.
// A thread follows four channels. Its state is a weighted sum, the sum of the weights, and the logarithm of the factor
// that both have been divided by, so that nothing overflows.
const QUADS = ${channels}u / 4u;
const TOKENS = ${tokens}u;  // Of each sequence.

fn run(group: u32) {
  let item = group * THREADS + thread;
  if (item >= parameters.size * QUADS) { return; }
  let sequence = item / QUADS;
  let quad = item % QUADS;
  let source = u32(source_slot(sequence)) * 3u * QUADS + quad;
  var sum = $states[source];
  var weight = $states[source + QUADS];
  var scale = select($states[source + 2u * QUADS], vec4f(-1e30), weight == vec4f());

  for (var first = 0u; first < TOKENS; first += ${batch}u) {
#for i batch
    let step$i = inputs(sequence * TOKENS + min(first + ${i}u, TOKENS - 1u), quad);
#end
#for i batch
    if (first + ${i}u < TOKENS) {
      let favoured = step$i.key + step$i.bonus;
      let top = max(scale, favoured);
      let past = exp(scale - top);
      let own = exp(favoured - top);
      $output[(sequence * TOKENS + first + ${i}u) * QUADS + quad] = (past * sum + own * step$i.value) / (past * weight + own);

      let decayed = scale + step$i.log_decay;
      scale = max(decayed, step$i.key);
      let kept = exp(decayed - scale);
      let added = exp(step$i.key - scale);
      sum = kept * sum + added * step$i.value;
      weight = kept * weight + added;
      if (step$i.slot >= 0) {
        let at = u32(step$i.slot) * 3u * QUADS + quad;
        $states[at] = sum;
        $states[at + QUADS] = weight;
        $states[at + 2u * QUADS] = scale;
      }
    }
#end
  }
}

struct Step { key: vec4f, value: vec4f, log_decay: vec4f, bonus: vec4f, slot: i32 }

fn inputs(token: u32, quad: u32) -> Step {
  $code
  return Step($quads, $target_slot);
}
