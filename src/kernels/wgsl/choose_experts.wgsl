// Picks the experts with the highest scores in each row of input0 [rows, $tile]; of equal ones, the first. A row of the
// output has their numbers, then their shares of a softmax.
// Arguments: how many are chosen, and whether the softmax is over all experts rather than the chosen.
const EXPERTS = ${tile}u;
const QUADS = (EXPERTS + 3u) / 4u;
var<workgroup> keys: array<vec4i, QUADS>;
var<workgroup> ranked: array<f32, EXPERTS>;

// Integers that sort as the floats do. They give NaN a place too, so that every rank is taken.
fn flipped(bits: vec4i) -> vec4i { return bits ^ ((bits >> vec4u(31u)) & vec4i(0x7fffffff)); }

fn run(row: u32) {
  let chosen = $argument0;
  for (var quad = thread; quad < QUADS; quad += THREADS) {
    let experts = 4u * quad + vec4u(0u, 1u, 2u, 3u);
    let at = row * EXPERTS + min(experts, vec4u(EXPERTS - 1u));
    let scores = vec4f(input0(at.x), input0(at.y), input0(at.z), input0(at.w));
    keys[quad] = select(vec4i(-0x7fffffff - 1), flipped(bitcast<vec4i>(scores)), experts < vec4u(EXPERTS));
  }
  workgroupBarrier();
  for (var expert = thread; expert < EXPERTS; expert += THREADS) {
    let own = vec4i(keys[expert / 4u][expert % 4u]);
    var ahead = vec4u();
    for (var quad = 0u; quad < QUADS; quad++) {
      let earlier = 4u * quad + vec4u(0u, 1u, 2u, 3u) < vec4u(expert);
      ahead += vec4u(select(own < keys[quad], own <= keys[quad], earlier));
    }
    let rank = dot(ahead, vec4u(1u));
    ranked[rank] = bitcast<f32>(flipped(own).x);
    if (rank < chosen) { $output[row * 2u * chosen + rank] = f32(expert); }
  }
  workgroupBarrier();
  for (var rank = thread; rank < chosen; rank += THREADS) {
    var total = 0.0;
    for (var other = 0u; other < select(chosen, EXPERTS, $argument1 != 0u); other++) { total += exp(ranked[other] - ranked[0]); }
    $output[(row * 2u + 1u) * chosen + rank] = exp(ranked[rank] - ranked[0]) / total;
  }
}
