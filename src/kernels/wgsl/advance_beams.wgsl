// One step of greedy or beam search. A workgroup takes a sentence and its beams. array/beam_search.h gives the layouts
// of the state, which is the output, and of the steps, the rules and the penalties.
//
// Continuations are taken best first. A thread keeps a bound on one chunk of each beam. The chunk with the best bound
// is read and the rules are applied to it alone; if its best score meets the bound, no other can beat it.
const BEAMS = ${beams}u;
const CHUNK = ${chunk}u;
const COLUMNS = ${columns}u;
const HYPOTHESES = ${hypotheses}u;
const POSITIONS = ${positions}u;
const TEAM = THREADS;
const NONE = 0xffffffffu;
const DEAD = -1e29f;
const SEEN = 1u;
const BANNED = 2u;

var<workgroup> team_scratch: array<u32, THREADS>;
var<workgroup> marks: array<atomic<u32>, CHUNK>;
#each reductions
  #include parts/team_reduce
#end
#include parts/agreed

struct Candidate { score: f32, beam: u32, token: u32 }

var<private> first_row: u32;
var<private> first_hypothesis: u32;
var<private> position: u32;
var<private> start_token: i32;
var<private> scores: array<f32, BEAMS>;
var<private> normalizers: array<f32, BEAMS>;
var<private> bounds: array<f32, BEAMS>;

fn record(beam: u32) -> u32 { return 4u * HYPOTHESES + (first_hypothesis + beam) * (4u + 2u * POSITIONS); }
fn slot_entry(beam: u32, at: u32) -> u32 { return record(beam) + 4u + at; }
fn token_entry(beam: u32, at: u32) -> u32 { return record(beam) + 4u + POSITIONS + at; }
fn token_at(beam: u32, at: u32) -> i32 { return select($output[token_entry(beam, at)], start_token, at == 0u); }

fn is_stop(token: u32) -> bool {
  var found = false;
  for (var i = 0; i < rule_at(2u); i++) { found = found || rule_at(5u + u32(i)) == i32(token); }
  return found;
}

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
    let entry = 5u + u32(rule_at(2u)) + ban * u32(rule_at(4u));
    let length = u32(rule_at(entry + 2u));
    var applies = i32(position) >= rule_at(entry) && i32(position) < rule_at(entry + 1u) && length <= position + 1u;
    for (var back = 1u; applies && back < length; back++) {
      applies = rule_at(entry + 3u + back) == token_at(beam, position + 1u - back);
    }
    if (applies) { mark(rule_at(entry + 3u), first_token, BANNED); }
  }
  workgroupBarrier();
}

// The best continuation after `last`, by score and then by beam and token. Its score is under DEAD if there is none.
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
#if !best_of_four
    mark_chunk(beam, first_token);
#end

    var own_best = LOWEST;
    var own_second = LOWEST;
    var own_token = NONE;
    for (var i = thread; i < CHUNK && first_token + i < COLUMNS; i += THREADS) {
      let token = first_token + i;
      var score = logit_at((first_row + beam) * COLUMNS + token);
#if best_of_four
      own_token = select(own_token, 4u * token + bitcast<u32>(score) % 4u, score > own_best);
#else
      let marked = atomicLoad(&marks[i]);
      score -= normalizers[beam];
      if (marked == SEEN) { score = select(score / penalty_at(1u), score * penalty_at(1u), score < 0.0); }
      score += scores[beam];
      let earlier = beam < last.beam || (beam == last.beam && token <= last.token);
      if (marked >= BANNED || score > last.score || (score == last.score && earlier)) { score = LOWEST; }
      own_second = max(own_second, min(own_best, score));
      own_token = select(own_token, token, score > own_best);
#end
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

// Returns false if a logit is not finite.
fn set_bounds() -> bool {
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

fn run(sentence: u32) {
  let step = sentence * 8u;
  if (step_at(step) < 0) { return; }
  first_row = sentence * BEAMS;
  first_hypothesis = u32(step_at(step));
  position = u32(step_at(step + 1u));
  start_token = step_at(step + 4u);
  let forced = step_at(step + 5u);
  let limit = u32(step_at(step + 6u));
  var finished: array<f32, BEAMS>;  // The best scores of ended hypotheses, in falling order.
  var running: array<Candidate, BEAMS>;
#for b beams
  scores[$b] = select(bitcast<f32>($output[record(${b}u) + 1u]), select(LOWEST, 0.0, $b == 0), position == 0u || BEAMS == 1u);
  finished[$b] = select(bitcast<f32>($output[record(${b}u) + 2u]), LOWEST, position == 0u);
  running[$b] = Candidate(LOWEST, 0u, 0u);
#end
  let finite = set_bounds();

  let divisor = pow(f32(position + 1u), penalty_at(0u));
  let at_limit = position + 1u >= limit;
  var new_best = -1;
  var count = 0u;
  var candidate = Candidate(-LOWEST, 0u, 0u);
  for (var rank = 0u; rank == 0u || BEAMS > 1u; rank++) {
    if (agreed(!finite || count == BEAMS || (rank > 0u && (at_limit || candidate.score < DEAD)))) { break; }
    if (forced < 0) {
      candidate = next_candidate(candidate);
    } else {
      candidate = Candidate(select(LOWEST, scores[min(rank, BEAMS - 1u)], rank < BEAMS), rank, u32(forced));
    }
    let alive = candidate.score >= DEAD;
    if (alive && !at_limit && !is_stop(candidate.token)) {
      running[count] = candidate;
      count++;
    } else if (alive && rank < BEAMS) {
      var score = candidate.score / divisor;
      if (score > finished[0]) { new_best = i32(candidate.token * BEAMS + candidate.beam); }
#for b beams
      let better$b = max(finished[$b], score);
      score = min(finished[$b], score);
      finished[$b] = better$b;
#end
    }
  }

  // Every thread has read the old state, and each now rewrites its own positions of it.
  storageBarrier();
  for (var at = select(position, 0u, BEAMS > 1u) + thread; at <= position; at += THREADS) {
#for b beams
    let slot$b = select($output[slot_entry(running[$b].beam, at)], step_at(step + 2u) + i32(running[$b].beam), at == position);
    let token$b = token_at(running[$b].beam, at);
#end
#for b beams
    $output[slot_entry(${b}u, at)] = slot$b;
    $output[token_entry(${b}u, at)] = token$b;
#end
  }
  if (thread > 0u) { return; }
  let stopping = rule_at(1u);
  let hope = running[0].score / select(divisor, pow(f32(limit), penalty_at(0u)), stopping == 2 && penalty_at(0u) > 0.0);
  let done = count == 0u || (finished[BEAMS - 1u] > DEAD && (stopping == 1 || hope <= finished[BEAMS - 1u]));
#for b beams
  if (!at_limit) { $output[token_entry(${b}u, position + 1u)] = i32(running[$b].token); }
  $output[record(${b}u)] = i32(running[$b].token);
  $output[record(${b}u) + 1u] = bitcast<i32>(running[$b].score);
  $output[record(${b}u) + 2u] = bitcast<i32>(finished[$b]);
  $output[(first_row + ${b}u) * 4u] = i32(running[$b].token);
  $output[(first_row + ${b}u) * 4u + 1u] = i32(running[$b].beam);
#end
  $output[first_row * 4u + 2u] = select(2, i32(done), finite);
  $output[first_row * 4u + 3u] = new_best;
}
