// One step of greedy or beam search. A workgroup takes a sentence and its beams. array/beam_search.h gives the layouts
// of the state, which is the output, and of the steps, the rules and the penalties.
const BEAMS = ${beams}u;
const COLUMNS = ${columns}u;
const HYPOTHESES = ${hypotheses}u;
const POSITIONS = ${positions}u;
const TEAM = THREADS;
const NONE = 0xffffffffu;
const DEAD = -1e29f;

var<workgroup> team_scratch: array<u32, THREADS>;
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

fn record(beam: u32) -> u32 { return 4u * HYPOTHESES + (first_hypothesis + beam) * (4u + 2u * POSITIONS); }
fn slot_entry(beam: u32, at: u32) -> u32 { return record(beam) + 4u + at; }
fn token_entry(beam: u32, at: u32) -> u32 { return record(beam) + 4u + POSITIONS + at; }
fn token_at(beam: u32, at: u32) -> i32 { return select($output[token_entry(beam, at)], start_token, at == 0u); }

fn is_stop(token: u32) -> bool {
  var found = false;
  for (var i = 0; i < rule_at(2u); i++) { found = found || rule_at(5u + u32(i)) == i32(token); }
  return found;
}

// The token that a ban keeps from following this beam, or -1.
fn banned_by(ban: u32, beam: u32) -> i32 {
  let entry = 5u + u32(rule_at(2u)) + ban * u32(rule_at(4u));
  let length = u32(rule_at(entry + 2u));
  var applies = i32(position) >= rule_at(entry) && i32(position) < rule_at(entry + 1u) && length <= position + 1u;
  for (var back = 1u; applies && back < length; back++) {
    applies = rule_at(entry + 3u + back) == token_at(beam, position + 1u - back);
  }
  return select(-1, rule_at(entry + 3u), applies);
}

// Either part has read_logits(), which returns false if one is not finite, and next_candidate(last): the best
// continuation after `last`, by score and then by beam and token. Its score is under DEAD if there is none.
#if chunk
  #include parts/chunk_candidates
#else
  #include parts/listed_candidates
#end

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
  let finite = read_logits();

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
