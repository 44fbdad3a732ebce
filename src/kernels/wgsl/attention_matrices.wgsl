// Attention for the rows of one sequence, on cooperative matrices. The scores never leave workgroup memory.
//
// The rows' query heads that share a key head are numbered together, and a subgroup takes T of them. Matrices have no
// element access, so rescaling the sums means a trip through workgroup memory. It is rarely needed, because a row's
// reference score moves only when a new one passes it by more than SLACK. Every barrier is the whole workgroup's,
// since naga's subgroupBarrier does not order workgroup memory on Vulkan.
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

var<workgroup> staged_keys: array<vec4h, KEYS * KEY_PITCH>;
var<workgroup> staged_values: array<vec4h, KEYS * KEY_PITCH>;
var<workgroup> results: array<vec4f, QUERIES * RESULT_PITCH>;
var<workgroup> weights: array<vec4h, QUERIES * WEIGHT_PITCH>;
var<workgroup> rescale_at: atomic<u32>;  // The latest tile of keys at which some reference moved.

fn row_of(query: u32) -> u32 { return min(query / GROUP, parameters.size - 1u); }

// A thread's i-th quad of a tile's row. Threads to spare repeat another's work.
fn tile_quad(i: u32) -> u32 { return (thread % LANES + i * LANES) % (T / 4u); }

// Where a thread's i-th vector of the tile of keys from `first` lies. A tile is within one page.
fn own_vector(tile_start: u32, first: u32, last: u32, i: u32) -> u32 {
  let item = (thread + i * THREADS) % KEY_VECTORS;
  return tile_start + min(item / (DIM / 8u), last - first) * KV_HEADS * (DIM / 8u) + item % (DIM / 8u);
}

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
  let last_tile = last / KEYS * KEYS;
  if (thread == 0u) { atomicStore(&rescale_at, 0xffffffffu); }

#for d dim_tiles
  #for i tile_quads
  let query_quad${d}_$i = $queries[query * (DIM / 4u) + ${d}u * T / 4u + tile_quad(${i}u)];
  #end
#end
  var fetched = min(first, last_tile);
  var tile_start = vector_of(0u, fetched, kv_head);
#for i key_loads
  var key$i = $keys[own_vector(tile_start, fetched, last, ${i}u)];
  var value$i = $values[own_vector(tile_start, fetched, last, ${i}u)];
#end
#for d dim_tiles
  #for i tile_quads
  weights[own * WEIGHT_PITCH + tile_quad(${i}u)] = bitcast<vec4h>(query_quad${d}_$i);
  #end
  workgroupBarrier();
  let query$d = coopLoadT<Left>(&weights[own_weights], WEIGHT_PITCH);
  workgroupBarrier();
  var sums$d: Sums;
#end
  var none: Sums;
  var top = HIDDEN;
  var total = 0.0;

  // The stride is hidden so that drivers do not unroll this long body, which would outgrow the instruction cache.
  for (; first <= last; first += SPLITS * KEYS + parameters.zero) {
    fetched = min(first + SPLITS * KEYS, last_tile);
    tile_start = vector_of(0u, fetched, kv_head);
#for i key_loads
    if (KEY_VECTORS % THREADS == 0u || thread + ${i}u * THREADS < KEY_VECTORS) {
      let item = thread + ${i}u * THREADS;
      let at = item / (DIM / 8u) * KEY_PITCH + item % (DIM / 8u) * 2u;
      staged_keys[at] = bitcast<vec4h>(key$i.xy);
      staged_keys[at + 1u] = bitcast<vec4h>(key$i.zw);
      staged_values[at] = bitcast<vec4h>(value$i.xy);
      staged_values[at + 1u] = bitcast<vec4h>(value$i.zw);
    }
#end
#for i key_loads
    key$i = $keys[own_vector(tile_start, fetched, last, ${i}u)];
    value$i = $values[own_vector(tile_start, fetched, last, ${i}u)];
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
    workgroupBarrier();

    var peaks = vec4f(HIDDEN);
#for q own_quads
    var score$q = capped(results[own * RESULT_PITCH + lane * ${own_quads}u + ${q}u] * $scale);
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
    var kept = 1.0;
    if (peak > top + SLACK) {
      kept = exp2(top - peak);
      top = peak;
      total *= kept;
      atomicStore(&rescale_at, first);
    }
#for q own_quads
    {
      let weight = exp2(score$q - top);
      total += (weight.x + weight.y) + (weight.z + weight.w);
      weights[own * WEIGHT_PITCH + lane * ${own_quads}u + ${q}u] = vec4h(weight);
    }
#end
    workgroupBarrier();
    if (atomicLoad(&rescale_at) == first) {
#for d dim_tiles
      store_sums(sums$d, own_scores);
      workgroupBarrier();
  #for i tile_quads
      if (lane < T / 4u) { results[own * RESULT_PITCH + tile_quad(${i}u)] *= kept; }
  #end
      workgroupBarrier();
      sums$d = coopLoadT<Sums>(&results[own_scores], RESULT_PITCH);
      workgroupBarrier();
#end
    }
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
  workgroupBarrier();
  if (first_query + own < parameters.size * GROUP) {
  #for i tile_quads
    store_quad(query, split, ${d}u * T / 4u + tile_quad(${i}u), results[own * RESULT_PITCH + tile_quad(${i}u)], top, total);
  #end
  }
  workgroupBarrier();
#end
}
