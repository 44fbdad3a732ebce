// Attention for rows that each walk the cache alone, as in decoding.
//
// A workgroup takes one row, one split of its keys, and $own_heads query heads that share their keys. A team of LANES
// threads reads a key and its value, and keeps a running softmax of its own; the teams are merged at the end.
#include parts/paged_keys

const LANES = ${lanes}u;
const TEAMS = THREADS / LANES;
const OWN_HEADS = ${own_heads}u;
const FOLD = ${fold}u;  // Teams that a subgroup merges by itself.
const PARTS = TEAMS / FOLD;

var<workgroup> part_sums: array<vec4f, OWN_HEADS * PARTS * DIM / 4u>;
var<workgroup> part_weights: array<vec2f, OWN_HEADS * PARTS>;
#if !shuffles
var<workgroup> lane_scores: array<f32, THREADS * OWN_HEADS * ${unroll}u>;
#end

fn run(group: u32) {
  let first_head = group % (HEADS / OWN_HEADS) * OWN_HEADS;
  let split = group / (HEADS / OWN_HEADS) % SPLITS;
  let row = group / (HEADS / OWN_HEADS * SPLITS);
  let team = thread / LANES;
  let in_use = LANES == DIM / 8u || thread % LANES < DIM / 8u;
  let lane = min(thread % LANES, DIM / 8u - 1u);
  let last = u32(position_at(row));
  let scale = select(0.0, $scale, in_use);
#for h own_heads
  let query_at$h = (row * HEADS + first_head + ${h}u) * (DIM / 4u) + lane * 2u;
  let query_low$h = $queries[query_at$h] * scale;
  let query_high$h = $queries[query_at$h + 1u] * scale;
  var top$h = HIDDEN;
  var total$h = 0.0;
  var low$h = vec4f();
  var high$h = vec4f();
#end

  // Splits take turns along the keys, so that the first addresses do not wait for the row's position.
  var first = first_visible(row) + split * TEAMS;
  // A place past the end reads this key instead, and gives it no weight. A branch would put the loads in single file.
  let spare = vector_of(row * ${table_a_row}u, first_visible(row), first_head / GROUP);
  loop {
#for u unroll
    let key_at$u = first + ${u}u * SPLITS * TEAMS + team;
    let vector$u = select(spare, vector_of(row * ${table_a_row}u, key_at$u, first_head / GROUP), key_at$u <= last) + lane;
#end
#for u unroll
    let key$u = key_vector(vector$u);
    let value$u = value_vector(vector$u);
#end
#for u unroll
  #for h own_heads
    var score${h}_$u = dot(query_low$h, quad_of(key$u, 0u)) + dot(query_high$h, quad_of(key$u, 1u));
    #if shuffles
    for (var step = 1u; step < LANES; step *= 2u) { score${h}_$u += subgroupShuffleXor(score${h}_$u, step); }
    #else
    lane_scores[(${u}u * OWN_HEADS + ${h}u) * THREADS + thread] = score${h}_$u;
    #end
  #end
#end
#if !shuffles
    workgroupBarrier();
  #for u unroll
    #for h own_heads
    score${h}_$u = 0.0;
    for (var i = 0u; i < LANES; i++) { score${h}_$u += lane_scores[(${u}u * OWN_HEADS + ${h}u) * THREADS + team * LANES + i]; }
    #end
  #end
    workgroupBarrier();
#end
#for h own_heads
    {
      var top = top$h;
  #for u unroll
      score${h}_$u = capped(vec4f(score${h}_$u)).x;
    #if bias_reach
      score${h}_$u += bias(first_head + ${h}u, i32(key_at$u) - query_position(row));
    #end
      top = max(top, select(HIDDEN, score${h}_$u, key_at$u <= last));
  #end
      let kept = exp2(top$h - top);
      top$h = top;
      total$h *= kept;
      low$h *= kept;
      high$h *= kept;
  #for u unroll
      let weight$u = select(0.0, exp2(score${h}_$u - top), key_at$u <= last);
      total$h += weight$u;
      low$h += weight$u * quad_of(value$u, 0u);
      high$h += weight$u * quad_of(value$u, 1u);
  #end
    }
#end
    first += ${unroll}u * SPLITS * TEAMS;
    if (first > last) { break; }
  }

#for h own_heads
  {
    var top = top$h;
  #if shuffles
    for (var step = LANES; step < LANES * FOLD; step *= 2u) { top = max(top, subgroupShuffleXor(top, step)); }
    let kept = exp2(top$h - top);
    total$h *= kept;
    low$h *= kept;
    high$h *= kept;
    for (var step = LANES; step < LANES * FOLD; step *= 2u) {
      total$h += subgroupShuffleXor(total$h, step);
      low$h += subgroupShuffleXor(low$h, step);
      high$h += subgroupShuffleXor(high$h, step);
    }
  #end
    let part = ${h}u * PARTS + team / FOLD;
    if (team % FOLD == 0u && in_use) {
      part_sums[part * (DIM / 4u) + lane * 2u] = low$h;
      part_sums[part * (DIM / 4u) + lane * 2u + 1u] = high$h;
      if (lane == 0u) { part_weights[part] = vec2f(top, total$h); }
    }
  }
#end
  workgroupBarrier();
  for (var item = thread; item < OWN_HEADS * DIM / 4u; item += THREADS) {
    let head = item / (DIM / 4u);
    let quad = item % (DIM / 4u);
    var top = HIDDEN;
    for (var part = 0u; part < PARTS; part++) { top = max(top, part_weights[head * PARTS + part].x); }
    var total = 0.0;
    var sums = vec4f();
    for (var part = 0u; part < PARTS; part++) {
      let weights = part_weights[head * PARTS + part];
      let kept = exp2(weights.x - top);
      total += kept * weights.y;
      sums += kept * part_sums[(head * PARTS + part) * (DIM / 4u) + quad];
    }
    store_quad(row * HEADS + first_head + head, split, quad, sums, top, total);
  }
}
