// The continuations of a sentence's beams, from the logits of the tokens that shortlist.wgsl gave as the summaries.
const CANDIDATES = BEAMS * COLUMNS;
const OWN = (CANDIDATES + THREADS - 1u) / THREADS;

var<workgroup> logits: array<f32, max(CANDIDATES, 4u)>;
var<private> own_scores: array<f32, OWN>;
var<private> own_keys: array<u32, OWN>;

fn key_of(beam: u32, token: u32) -> u32 { return (beam << 24u) | token; }
fn listed_at(beam: u32, column: u32) -> f32 { return summary_at((first_row + beam) * (COLUMNS + 2u) + column); }

fn log_probability(beam: u32, logit: f32) -> f32 {
  var peak = LOWEST;
  for (var i = 0u; i < COLUMNS; i++) { peak = max(peak, logits[beam * COLUMNS + i]); }
  var total = listed_at(beam, COLUMNS + 1u) * exp(clamp(listed_at(beam, COLUMNS) - peak, -100.0, 1.0));
  for (var i = 0u; i < COLUMNS; i++) { total += exp(max(logits[beam * COLUMNS + i] - peak, -100.0)); }
  return logit - peak - log(total);
}

fn read_logits() -> bool {
  for (var item = thread; item < CANDIDATES; item += THREADS) { logits[item] = logit_at(first_row * COLUMNS + item); }
  workgroupBarrier();
  for (var own = 0u; own < OWN; own++) {
    let item = min(own * THREADS + thread, CANDIDATES - 1u);
    let beam = item / COLUMNS;
    let token = u32(listed_at(beam, item % COLUMNS));
    var score = logits[item];
    if (BEAMS > 1u) { score = select(LOWEST, log_probability(beam, score) + scores[beam], scores[beam] > DEAD); }
    // A list of one token has met the rules already.
    for (var ban = 0u; COLUMNS > 1u && ban < u32(rule_at(3u)); ban++) {
      if (banned_by(ban, beam) == i32(token)) { score = LOWEST; }
    }
    own_scores[own] = score;
    own_keys[own] = key_of(beam, token);
  }
  var finite = true;
#for b beams
  finite = finite && (listed_at(${b}u, COLUMNS) < -LOWEST || scores[$b] < DEAD);
#end
  return finite;
}

fn next_candidate(last: Candidate) -> Candidate {
  var best = LOWEST;
  var key = NONE;
  for (var own = 0u; own < OWN; own++) {
    let score = own_scores[own];
    let later = score < last.score || (score == last.score && own_keys[own] > key_of(last.beam, last.token));
    if (later && score > best) {
      best = score;
      key = own_keys[own];
    } else if (later && score == best) {
      key = min(key, own_keys[own]);
    }
  }
  if (CANDIDATES > 1u) {
    let own_best = best;
    best = team_max(own_best);
    key = team_min(select(NONE, key, own_best == best));
  }
  return Candidate(best, key >> 24u, key & 0xffffffu);
}
