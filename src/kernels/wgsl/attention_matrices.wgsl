// Attention for the rows of one sequence, on cooperative matrices. The scores never leave workgroup memory.
//
// The rows' query heads that share a key head are numbered together, and a subgroup takes T of them. Matrices have no
// element access, so rescaling the sums means a trip through workgroup memory. It is rarely needed, because a row's
// reference score moves only when a new one passes it by more than SLACK.
#include parts/paged_keys

const SUBGROUPS = THREADS / ${subgroup_min}u;
const QUERIES = SUBGROUPS * T;
const KEYS = ${key_tiles}u * T;
const LANES = ${subgroup_min}u / T;  // Threads that share a query.
const SLACK = 8.0;
const KEY_VECTORS = KEYS * DIM / 8u;
// Pitches are in quads, and padded to spread rows over the banks.
const KEY_PITCH = DIM / 4u + 2u;
const RESULT_PITCH = KEYS / 4u + 1u;
const WEIGHT_PITCH = KEYS / 4u + 2u;

#include parts/matrices

// Matrices need these aligned to 16 bytes, which WGSL cannot ask for: a scalar declared beside them would shift them.
var<workgroup> staged_keys: array<vec4h, KEYS * KEY_PITCH>;
var<workgroup> staged_values: array<vec4h, KEYS * KEY_PITCH>;
var<workgroup> results: array<vec4f, QUERIES * RESULT_PITCH>;
var<workgroup> weights: array<vec4h, QUERIES * WEIGHT_PITCH>;

#if subgroup_barriers
fn share() { subgroupBarrier(); }

fn any_moved(moved: bool, first_key: u32) -> bool { return subgroupAny(moved); }
#else
// The whole workgroup goes in step instead. The last row's padding holds the latest tile at which a reference moved.
const MOVED_AT = QUERIES * RESULT_PITCH - 1u;

fn share() { workgroupBarrier(); }

fn any_moved(moved: bool, first_key: u32) -> bool {
  if (moved) { results[MOVED_AT].x = f32(first_key); }
  workgroupBarrier();
  return results[MOVED_AT].x == f32(first_key);
}
#end

fn row_of(query: u32) -> u32 { return min(query / GROUP, parameters.size - 1u); }

fn run(group: u32) {
  let kv_head = group % KV_HEADS;
  let split = group / KV_HEADS % SPLITS;
  // Later rows have more keys, so they start first.
  let first_query = ((parameters.size * GROUP - 1u) / QUERIES - group / (KV_HEADS * SPLITS)) * QUERIES;
  let own = thread / LANES;
  let lane = thread % LANES;
  let query = row_of(first_query + own) * HEADS + kv_head * GROUP + (first_query + own) % GROUP;
  let own_last = u32(position_at(row_of(first_query + own)));
  let own_first = first_visible(row_of(first_query + own));
  let last = u32(position_at(row_of(first_query + QUERIES - 1u)));
  var first = (first_visible(row_of(first_query)) / KEYS + split) * KEYS;
  let own_scores = subgroup * T * RESULT_PITCH;
  let own_weights = subgroup * T * WEIGHT_PITCH;
#if !subgroup_barriers
  if (thread == 0u) { results[MOVED_AT].x = -1.0; }
#end

#for i key_loads
  let item$i = (thread + ${i}u * THREADS) % KEY_VECTORS;
  var vector$i = vector_of(0u, min(first + item$i / (DIM / 8u), last), kv_head) + item$i % (DIM / 8u);
  var key$i = key_vector(vector$i);
  var value$i = value_vector(vector$i);
#end
#for d dim_tiles
  for (var quad = lane; quad < T / 4u; quad += LANES) {
    weights[own * WEIGHT_PITCH + quad] = bitcast<vec4h>($queries[query * (DIM / 4u) + ${d}u * T / 4u + quad]);
  }
  share();
  let query$d = coopLoadT<Left>(&weights[own_weights], WEIGHT_PITCH);
  share();
  var sums$d: Sums;
#end
  var none: Sums;
  var top = HIDDEN;
  var total = 0.0;

  for (; first <= last; first += SPLITS * KEYS) {
#for i key_loads
    if (KEY_VECTORS % THREADS == 0u || thread + ${i}u * THREADS < KEY_VECTORS) {
      let at = item$i / (DIM / 8u) * KEY_PITCH + item$i % (DIM / 8u) * 2u;
      staged_keys[at] = halves_of(key$i, 0u);
      staged_keys[at + 1u] = halves_of(key$i, 1u);
      staged_values[at] = halves_of(value$i, 0u);
      staged_values[at + 1u] = halves_of(value$i, 1u);
      vector$i = vector_of(0u, min(first + SPLITS * KEYS + item$i / (DIM / 8u), last), kv_head) + item$i % (DIM / 8u);
      key$i = key_vector(vector$i);
      value$i = value_vector(vector$i);
    }
#end
    workgroupBarrier();
#for k key_tiles
    {
      var tile = none;
  #for d dim_tiles
      tile = coopMultiplyAdd(query$d, coopLoad<Right>(&staged_keys[${k}u * T * KEY_PITCH + ${d}u * T / 4u], KEY_PITCH), tile);
  #end
      store_sums(tile, own_scores + ${k}u * T / 4u);
    }
#end
    share();

    var peaks = vec4f(HIDDEN);
#for q own_quads
    var score$q = capped(results[own * RESULT_PITCH + lane * ${own_quads}u + ${q}u] * $scale);
  #if bias_reach
    let distance$q = i32(first + (lane * ${own_quads}u + ${q}u) * 4u) - query_position(query / HEADS);
    #for i 4
    score$q[$i] += bias(query % HEADS, distance$q + $i);
    #end
  #end
#end
    if (first < own_first || first + KEYS - 1u > own_last) {
#for q own_quads
      let at$q = first + (lane * ${own_quads}u + ${q}u) * 4u + vec4u(0u, 1u, 2u, 3u);
      score$q = select(score$q, vec4f(LOWEST), at$q - own_first > vec4u(own_last - own_first));
#end
    }
#for q own_quads
    peaks = max(peaks, score$q);
#end
    var peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
    for (var step = 1u; step < LANES; step *= 2u) { peak = max(peak, subgroupShuffleXor(peak, step)); }
    // Until a query has seen a key its sums are zero, and its reference is free to move.
    top = select(top, peak, top == HIDDEN);
    if (any_moved(peak > top + SLACK, first)) {
      let kept = exp2(top - max(top, peak));
      top = max(top, peak);
      total *= kept;
#for d dim_tiles
      share();
      store_sums(sums$d, own_scores);
      share();
      for (var quad = lane; quad < T / 4u; quad += LANES) { results[own * RESULT_PITCH + quad] *= kept; }
      share();
      sums$d = coopLoadT<Sums>(&results[own_scores], RESULT_PITCH);
#end
    }
#for q own_quads
    {
      let weight = exp2(score$q - top);
      total += (weight.x + weight.y) + (weight.z + weight.w);
      weights[own * WEIGHT_PITCH + lane * ${own_quads}u + ${q}u] = vec4h(weight);
    }
#end
    share();
#for k key_tiles
    {
      let left = coopLoadT<Left>(&weights[own_weights + ${k}u * T / 4u], WEIGHT_PITCH);
  #for d dim_tiles
      sums$d = coopMultiplyAdd(left, coopLoadT<Right>(&staged_values[${k}u * T * KEY_PITCH + ${d}u * T / 4u], KEY_PITCH), sums$d);
  #end
    }
#end
    workgroupBarrier();
  }

  for (var step = 1u; step < LANES; step *= 2u) { total += subgroupShuffleXor(total, step); }
#for d dim_tiles
  store_sums(sums$d, own_scores);
  share();
  if (first_query + own < parameters.size * GROUP) {
    for (var quad = lane; quad < T / 4u; quad += LANES) {
      store_quad(query, split, ${d}u * T / 4u + quad, results[own * RESULT_PITCH + quad], top, total);
    }
  }
  share();
#end
}
