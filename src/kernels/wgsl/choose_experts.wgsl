// Picks the experts with the highest scores in each row of input0 [rows, $tile]; of equal ones, the first. A row of the
// output has their numbers, then their shares of a softmax.
// Arguments: how many are chosen, and whether the softmax is over all experts rather than the chosen.
// The loops' counts are hidden: unrolled, they take longer to fetch than to run.
const EXPERTS = ${tile}u;
const QUADS = (EXPERTS + 3u) / 4u;
const BELOW_ALL = -0x7fffffff - 1;
var<workgroup> keys: array<i32, 4u * QUADS>;
var<workgroup> ranked: array<f32, EXPERTS>;

// Integers that sort as the floats do, and back. They give NaN a place too, so that every rank is taken.
fn flipped(bits: i32) -> i32 { return bits ^ ((bits >> 31u) & 0x7fffffff); }

fn run(row: u32) {
  let chosen = $argument0;
  for (var expert = thread; expert < 4u * QUADS; expert += THREADS) {
    let key = flipped(bitcast<i32>(input0(row * EXPERTS + min(expert, EXPERTS - 1u))));
    keys[expert] = select(BELOW_ALL, max(key, BELOW_ALL + 1), expert < EXPERTS);
  }
  workgroupBarrier();
  for (var expert = thread; expert < EXPERTS; expert += THREADS) {
    let own = keys[expert];
    var ahead = vec4u();
    for (var first = 4u * parameters.zero; first < 4u * QUADS; first += 4u) {
      let others = vec4i(keys[first], keys[first + 1u], keys[first + 2u], keys[first + 3u]);
      ahead += vec4u(others > own - vec4i(first + vec4u(0u, 1u, 2u, 3u) < vec4u(expert)));
    }
    let rank = dot(ahead, vec4u(1u));
    ranked[rank] = bitcast<f32>(flipped(own));
    if (rank < chosen) { $output[row * 2u * chosen + rank] = f32(expert); }
  }
  workgroupBarrier();
  for (var rank = thread; rank < chosen; rank += THREADS) {
    var total = 0.0;
    for (var other = 0u; other < select(chosen, EXPERTS, $argument1 != 0u); other++) { total += exp(ranked[other] - ranked[0]); }
    $output[(row * 2u + 1u) * chosen + rank] = exp(ranked[rank] - ranked[0]) / total;
  }
}
