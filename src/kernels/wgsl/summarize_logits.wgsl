// For each chunk of CHUNK logits: their maximum, and the sum of their exponentials over that of the maximum. A chunk
// with a logit that is not finite gets the largest float as its maximum. A team of threads takes a chunk.
const CHUNK = ${chunk}u;
const COLUMNS = ${columns}u;
const TEAM = ${team}u;
var<workgroup> team_scratch: array<u32, THREADS>;
#each reductions
  #include parts/team_reduce
#end

fn run(group: u32) {
  let quads = COLUMNS / 4u;
  let chunks = (COLUMNS + CHUNK - 1u) / CHUNK;
  let chunk = group * (THREADS / TEAM) + thread / TEAM;
  let row = min(chunk / chunks, parameters.size - 1u);
  var top = LOWEST;
  var total = 0.0;
  var largest_bits = vec4u();
  for (var step = 0u; step < CHUNK / 4u; step += 4u * TEAM) {
    var peaks = vec4f(top);
#for i 4
    let quad$i = chunk % chunks * (CHUNK / 4u) + step + ${i}u * TEAM + thread % TEAM;
    let logits$i = select(vec4f(-1e30), logit_quad(row * quads + min(quad$i, quads - 1u)), quad$i < quads);
#end
#for i 4
    largest_bits = max(largest_bits, bitcast<vec4u>(logits$i) << vec4u(1u));
    peaks = max(peaks, logits$i);
#end
    let peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
    var sums = vec4f();
#for i 4
    sums += exp(max(logits$i - peak, vec4f(-100.0)));
#end
    total = total * exp(max(top, peak - 100.0) - peak) + dot(sums, vec4f(1.0));
    top = peak;
  }
  let best = team_max(select(top, -LOWEST, any(largest_bits >= vec4u(0xff000000u))));
  let sum = team_sum(total * exp(max(top - best, -100.0)));
  if (thread % TEAM == 0u && chunk < parameters.size * chunks) {
    $output[chunk * 2u] = best;
    $output[chunk * 2u + 1u] = sum;
  }
}
