// The continuations of a sentence's beams, from every logit and the summaries of their chunks.
//
// A thread keeps a bound on one chunk of each beam. The chunk with the best bound is read and the rules are applied to
// it alone; if its best score meets the bound, no other can beat it.
const CHUNK = ${chunk}u;
const SEEN = 1u;
const BANNED = 2u;

var<workgroup> marks: array<atomic<u32>, CHUNK>;
var<private> normalizers: array<f32, BEAMS>;
var<private> bounds: array<f32, BEAMS>;

fn mark(token: i32, first_token: u32, bits: u32) {
  if (u32(token) - first_token < CHUNK) { atomicOr(&marks[u32(token) - first_token], bits); }
}

fn mark_chunk(beam: u32, first_token: u32) {
  for (var i = thread; i < CHUNK; i += THREADS) { atomicStore(&marks[i], 0u); }
  workgroupBarrier();
  let ngram = u32(rule_at(0u));
  if (ngram > 0u || penalty_at(1u) != 1.0) {
    for (var at = thread; at <= position; at += THREADS) {
      var repeats = ngram > 0u && at + 1u >= ngram;
      for (var back = 1u; repeats && back < ngram; back++) {
        repeats = token_at(beam, at - back) == token_at(beam, position + 1u - back);
      }
      mark(token_at(beam, at), first_token, select(SEEN, BANNED, repeats));
    }
  }
  for (var ban = thread; ban < u32(rule_at(3u)); ban += THREADS) {
    mark(banned_by(ban, beam), first_token, BANNED);
  }
  workgroupBarrier();
}

fn next_candidate(last: Candidate) -> Candidate {
  var found = Candidate(LOWEST, 0u, 0u);
  loop {
    var own_bound = LOWEST;
    var own_beam = 0u;
#for b beams
    own_beam = select(own_beam, ${b}u, bounds[$b] > own_bound);
    own_bound = max(own_bound, bounds[$b]);
#end
    let bound = team_max(own_bound);
    if (agreed(bound < DEAD)) { break; }
    let chosen = team_min(select(NONE, own_beam * THREADS + thread, own_bound == bound));
    let beam = min(chosen / THREADS, BEAMS - 1u);
    let first_token = chosen % THREADS * CHUNK;
    mark_chunk(beam, first_token);

    var own_best = LOWEST;
    var own_second = LOWEST;
    var own_token = NONE;
    for (var i = thread; i < CHUNK && first_token + i < COLUMNS; i += THREADS) {
      let token = first_token + i;
      var score = logit_at((first_row + beam) * COLUMNS + token);
      let marked = atomicLoad(&marks[i]);
      score -= normalizers[beam];
      if (marked == SEEN) { score = select(score / penalty_at(1u), score * penalty_at(1u), score < 0.0); }
      score += scores[beam];
      let earlier = beam < last.beam || (beam == last.beam && token <= last.token);
      if (marked >= BANNED || score > last.score || (score == last.score && earlier)) { score = LOWEST; }
      own_second = max(own_second, min(own_best, score));
      own_token = select(own_token, token, score > own_best);
      own_best = max(own_best, score);
    }
    var rest = team_max(own_best);
    let meets = agreed(rest >= bound);
    if (meets) {
      found = Candidate(rest, beam, team_min(select(NONE, own_token, own_best == rest)));
      if (BEAMS > 1u) { rest = team_max(select(own_best, own_second, own_token == found.token)); }
    }
#for b beams
    if (chosen == ${b}u * THREADS + thread) { bounds[$b] = rest; }
#end
    if (meets) { break; }
  }
  return found;
}

fn read_logits() -> bool {
  let chunks = (COLUMNS + CHUNK - 1u) / CHUNK;
  var finite = true;
#for b beams
  let summary$b = ((first_row + ${b}u) * chunks + min(thread, chunks - 1u)) * 2u;
  let peak$b = select(-1e30, summary_at(summary$b), thread < chunks);
  let sum$b = summary_at(summary$b + 1u);
#end
#for b beams
  let top$b = team_max(peak$b);
  finite = finite && (top$b < -LOWEST || scores[$b] < DEAD);
  if (BEAMS > 1u) { normalizers[$b] = top$b + log(team_sum(select(0.0, sum$b * exp(max(peak$b - top$b, -100.0)), thread < chunks))); }
  bounds[$b] = select(LOWEST, (peak$b - normalizers[$b]) + scores[$b], scores[$b] > DEAD);
#end
  return finite;
}
