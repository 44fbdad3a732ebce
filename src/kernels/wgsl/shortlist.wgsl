// Lists the tokens of each row's best LISTED quads of logits. A workgroup takes a row. Its input has a word for each
// quad, from best_of_four() or, if the list is weighed, from weigh_four().
//
// A row of the output has the tokens, best quad first: all four of each if it is weighed, and otherwise the best. Then
// come the best logit, and the sum of the unlisted logits' exponentials over its own. The best logit is the largest
// float if any is not finite.
const LISTED = ${listed}u;
const VECTORS = ${columns}u / 4u;
const TOKENS_EACH = 1u + 3u * ${weighed}u;
const TEAM = THREADS;
var<workgroup> team_scratch: array<u32, THREADS>;
#each reductions
  #include parts/team_reduce
#end

// This thread's best words in falling order, and their quads.
var<private> bests: array<f32, LISTED>;
var<private> quads: array<u32, LISTED>;

fn offer(word: f32, quad: u32) {
#for k listed
  {
    const AT = LISTED - 1u - ${k}u;
    const ABOVE = max(AT, 1u) - 1u;
    let goes_higher = AT > 0u && word > bests[ABOVE];
    quads[AT] = select(select(quads[AT], quad, word > bests[AT]), quads[ABOVE], goes_higher);
    bests[AT] = select(max(bests[AT], word), bests[ABOVE], goes_higher);
  }
#end
}

fn drop_best() {
#for k listed
  bests[$k] = select(LOWEST, bests[min(${k}u + 1u, LISTED - 1u)], ${k}u + 1u < LISTED);
  quads[$k] = quads[min(${k}u + 1u, LISTED - 1u)];
#end
}

// The sums of four quads' exponentials over that of `top`.
fn weights_of(words: vec4f, top: f32) -> vec4f {
  let shares = bitcast<vec4u>(words) & vec4u(1023u);
  let peaks = bitcast<vec4f>(bitcast<vec4u>(words) - shares);
  return exp(clamp(peaks - top, vec4f(-100.0), vec4f(1.0))) * (1.0 + vec4f(shares) / 341.0);
}

fn run(row: u32) {
#for k listed
  bests[$k] = -1e38f;
#end
  var own_total = 0.0;
  var largest_bits = vec4u();
  for (var first = thread; first < VECTORS; first += 4u * THREADS) {
#for i 4
    let at$i = first + ${i}u * THREADS;
    let words$i = select(vec4f(-1e38f), logit_quad(row * VECTORS + min(at$i, VECTORS - 1u)), at$i < VECTORS);
#end
    let before = bests[0];
#for i 4
    largest_bits = max(largest_bits, bitcast<vec4u>(words$i) << vec4u(1u));
    for (var lane = 0u; lane < 4u; lane++) {
      if (words$i[lane] > bests[LISTED - 1u]) { offer(words$i[lane], 4u * at$i + lane); }
    }
#end
#if weighed
    own_total *= exp(max(before - bests[0], -100.0));
  #for i 4
    own_total += dot(weights_of(words$i, bests[0]), vec4f(1.0));
  #end
#end
  }

  let top = team_max(select(bests[0], -LOWEST, any(largest_bits >= vec4u(0xff000000u))));
  var rest = 0.0;
#if weighed
  rest = team_sum(own_total * exp(max(bests[0] - top, -100.0)));
#end
  let start = row * (TOKENS_EACH * LISTED + 2u);
  for (var rank = 0u; rank < LISTED; rank++) {
    var word = top;
    if (rank > 0u) { word = team_max(bests[0]); }
    let quad = min(team_min(select(0xffffffffu, quads[0], bests[0] == word)), 4u * VECTORS - 1u);
    if (bests[0] == word && quads[0] == quad) { drop_best(); }
#if weighed
    rest -= weights_of(vec4f(word), top).x;
    if (thread < 4u) { $output[start + 4u * rank + thread] = f32(4u * quad + thread); }
#else
    if (thread == 0u) { $output[start + rank] = f32(4u * quad + bitcast<u32>(word) % 4u); }
#end
  }
  if (thread > 0u) { return; }
  $output[start + TOKENS_EACH * LISTED] = top;
  $output[start + TOKENS_EACH * LISTED + 1u] = max(rest, 0.0);
}
