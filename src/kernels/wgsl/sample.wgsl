// Draws a token from each row of logits, exactly and with no sort. A workgroup takes a row, and a thread every
// THREADS-th quad of it.
//
// Every filter keeps the logits above some floor. Top-k's is found by bisection. For top-p and min-p a token is drawn,
// and if it is not among those kept, its logit becomes the floor for the next draw. A thread whose own best logit is
// under the floor reads nothing, so only the first pass costs much.
const QUADS = ${quads}u;
const TEAM = THREADS;
const NONE = 0xffffffffu;

var<workgroup> team_scratch: array<u32, THREADS>;
#each reductions
  #include parts/team_reduce
#end
#include parts/agreed

var<private> first_quad: u32;
var<private> own_best: f32;
var<private> best: f32;
var<private> sharpness: f32;  // log2(e) / temperature

fn weights_of(logits: vec4f, reference: f32) -> vec4f { return exp2(max(logits - reference, vec4f(LOWEST)) * sharpness); }

fn own_quad(quad: u32) -> vec4f { return select(vec4f(LOWEST), $logits[first_quad + min(quad, QUADS - 1u)], quad < QUADS); }

// The count and the weight of this thread's logits above the floor.
fn above(floor: f32) -> vec2f {
  var counts = vec4f();
  var sums = vec4f();
  if (own_best > floor) {
    for (var first = thread; first < QUADS; first += 8u * THREADS) {
#for i 8
      let logits$i = own_quad(first + ${i}u * THREADS);
#end
#for i 8
      if (any(logits$i > vec4f(floor))) {
        let kept = select(vec4f(), vec4f(1.0), logits$i > vec4f(floor));
        counts += kept;
        sums += kept * weights_of(logits$i, best);
      }
#end
    }
  }
  return vec2f(dot(counts, vec4f(1.0)), dot(sums, vec4f(1.0)));
}

// The highest floor with at least k logits above it.
fn top_k_floor(k: f32) -> f32 {
  var high = best;
  var low = LOWEST;
  var reach = 1.0;
  var count = 0.0;
  loop {
    let floor = select(0.5 * low + 0.5 * high, best - reach, low == LOWEST);
    reach *= 2.0;
    if (agreed(count == k || floor <= low || reach > 1e30 || (floor >= high && low > LOWEST))) { break; }
    count = team_sum(above(floor).x);
    if (count >= k) { low = floor; } else { high = floor; }
    if (low > LOWEST) { reach = 1.0; }
  }
  return low;
}

fn mix_bits(input: u32) -> u32 {
  var bits = (input ^ (input >> 16u)) * 0x85ebca6bu;
  bits = (bits ^ (bits >> 13u)) * 0xc2b2ae35u;
  return bits ^ (bits >> 16u);
}

// Among several weights, each divided by its own exponential variate, the largest is a fair draw.
fn race(weight: f32, seed: u32, entrant: u32) -> f32 {
  let u = (f32(mix_bits(seed ^ mix_bits(entrant + 1u))) + 0.5) / 4294967808.0;
  return weight / select(-log(1.0 - u), u + 0.5 * u * u, u < 0.005);
}

// The lowest entry among those of the threads with the highest score.
fn winner(score: f32, entry: u32) -> u32 { return team_min(select(NONE, entry, score == team_max(score))); }

// A race between the threads, and then between the winner's logits.
fn draw(own_weight: f32, floor: f32, seed: u32) -> u32 {
  let owner = winner(race(own_weight, seed, thread), thread);
  var score = -1.0;
  var token = NONE;
  for (var i = thread; owner + i / 4u * THREADS < QUADS; i += THREADS) {
    let quad = owner + i / 4u * THREADS;
    let logit = $logits[first_quad + quad][i % 4u];
    let entered = race(weights_of(vec4f(logit), best).x, seed, THREADS + i);
    if (logit > floor && entered > score) {
      score = entered;
      token = quad * 4u + i % 4u;
    }
  }
  return winner(score, token);
}

fn choose(row: u32) -> u32 {
  let temperature = setting_at(row * 4u);
  sharpness = 1.442695041 / max(temperature, 1e-20);
  first_quad = row * QUADS;
  own_best = LOWEST;
  var best_quad = 0u;
  var own_weight = 0.0;
  var largest_bits = vec4u();
  for (var first = thread; first < QUADS; first += 8u * THREADS) {
    let reference = own_best;
#for i 8
    let logits$i = own_quad(first + ${i}u * THREADS);
#end
#for i 8
    largest_bits = max(largest_bits, bitcast<vec4u>(logits$i) << vec4u(1u));
    let peak$i = max(max(logits$i.x, logits$i.y), max(logits$i.z, logits$i.w));
    best_quad = select(best_quad, first + ${i}u * THREADS, peak$i > own_best);
    own_best = max(own_best, peak$i);
#end
    if (temperature > 0.0) {
      var sums = vec4f();
#for i 8
      sums += weights_of(logits$i, own_best);
#end
      own_weight = own_weight * weights_of(vec4f(reference), own_best).x + dot(sums, vec4f(1.0));
    }
  }
  let broken = any(largest_bits >= vec4u(0xff000000u));
  best = team_max(select(own_best, -LOWEST, broken));
  if (temperature <= 0.0) {
    let found = select(vec4u(3u), vec4u(0u, 1u, 2u, 3u), own_quad(best_quad) == vec4f(best));
    return team_min(select(NONE, best_quad * 4u + min(min(found.x, found.y), found.z), own_best == best && best < -LOWEST));
  }
  if (agreed(best == -LOWEST)) { return NONE; }

  let top_k = setting_at(row * 4u + 1u);
  let top_p = setting_at(row * 4u + 2u);
  let min_p = setting_at(row * 4u + 3u);
  var floor = LOWEST;
  own_weight = select(0.0, own_weight * weights_of(vec4f(own_best), best).x, own_best > LOWEST);
  if (top_k > 0.0) {
    floor = top_k_floor(top_k);
    own_weight = above(floor).y;
  }
  let budget = top_p * team_sum(own_weight);
  var seed = bitcast<u32>(seed_at(row));
  var token = NONE;
  loop {
    seed = mix_bits(seed + 0x9e3779b9u);
    token = draw(own_weight, floor, seed);
    floor = $logits[first_quad + min(token / 4u, QUADS - 1u)][token % 4u];
    let likely_enough = weights_of(vec4f(floor), best).x >= min_p;
    if (agreed(token == NONE || floor == best || (likely_enough && top_p >= 1.0))) { break; }
    // The whole weight of each thread that has a logit above the floor is a bound, which mostly saves a pass.
    if (agreed(team_sum(select(0.0, own_weight, own_best > floor)) < budget && likely_enough)) { break; }
    own_weight = above(floor).y;
    if (agreed(team_sum(own_weight) < budget && likely_enough)) { break; }
  }
  return token;
}

fn run(row: u32) {
  let token = choose(row);
  let place = u32(place_at(row));
  if (thread == 0u && place < arrayLength(&$output)) { $output[place] = bitcast<i32>(token); }
}
