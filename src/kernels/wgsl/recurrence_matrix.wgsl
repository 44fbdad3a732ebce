// S = S * diag(decay) + (S a) b^T + value key^T, and S query, for each token of a sequence in turn.
//
// A workgroup holds BLOCK rows of one head's S in registers, and LANES threads share every OWN_ROWS of them. The
// inputs of TILE tokens wait in workgroup memory, a team for each token, while the next tile's loads are under way.
const HEADS = ${heads}u;
const VALUES = ${value_dim}u;
const KEY_QUADS = ${key_dim}u / 4u;
const TOKENS = ${tokens}u;  // Of each sequence.
const LANES = ${lanes}u;
const OWN_ROWS = ${own_rows}u;
const BLOCK = THREADS / LANES * OWN_ROWS;
const BLOCKS = (VALUES + BLOCK - 1u) / BLOCK;
const TEAM = ${team}u;
const TILE = THREADS / TEAM;
#include parts/row_reductions

#each vectors
var<workgroup> staged_$name: array<vec4f, THREADS>;
#end
var<workgroup> staged_value: array<vec4f, THREADS>;
var<workgroup> staged_slot: array<i32, TILE>;

fn row_total(parts: vec4f) -> f32 {
  var total = (parts.x + parts.y) + (parts.z + parts.w);
#if subgroup_min
  for (var step = 1u; step < LANES; step *= 2u) { total += subgroupShuffleXor(total, step); }
#end
  return total;
}

fn run(group: u32) {
  let block = group % BLOCKS;
  let head = group / BLOCKS % HEADS;
  let sequence = group / (BLOCKS * HEADS);
  let lane = thread % LANES;
  let own_row = thread / LANES * OWN_ROWS;
  let real = VALUES % BLOCK == 0u || block * BLOCK + own_row < VALUES;
  let in_head = head * VALUES + min(block * BLOCK + own_row, VALUES - OWN_ROWS);
  let source = (u32(source_slot(sequence)) * HEADS * VALUES + in_head) * KEY_QUADS + lane;
#for r own_rows
  #for i own_quads
  var state${r}_$i = $states[source + ${r}u * KEY_QUADS + ${i}u * LANES];
  #end
#end

  let quad = min(thread % TEAM, KEY_QUADS - 1u);
  let value_quad = min(block * BLOCK / 4u + thread % TEAM, VALUES / 4u - 1u);
  for (var next = 0u;; next += TILE) {
    let token = sequence * TOKENS + min(next + thread / TEAM, TOKENS - 1u);
    let row = token * HEADS + head;
    $loads

    for (var t = 0u; next > 0u && t < min(TILE, TOKENS + TILE - next); t++) {
      let slot = staged_slot[t];
#each vectors
  #for i own_quads
      let $name$i = staged_$name[t * TEAM + lane + ${i}u * LANES];
  #end
#end
#for r own_rows
      let value$r = staged_value[t * TEAM + own_row / 4u][own_row % 4u + ${r}u];
  #if low_rank
      var parts$r = vec4f();
    #for i own_quads
      parts$r = fma(state${r}_$i, a$i, parts$r);
    #end
      let along_a$r = row_total(parts$r);
  #end
#end
#for r own_rows
      var results$r = vec4f();
  #for i own_quads
    #if reads_first
      results$r = fma(state${r}_$i, query$i, results$r);
    #end
      state${r}_$i = fma(state${r}_$i, decay$i, value$r * key$i);
    #if low_rank
      state${r}_$i = fma(vec4f(along_a$r), b$i, state${r}_$i);
    #end
    #if !reads_first
      results$r = fma(state${r}_$i, query$i, results$r);
    #end
  #end
      let result$r = row_total(results$r);
#end
      if (real && lane == 0u) {
#for r own_rows
        $output[(sequence * TOKENS + next - TILE + t) * HEADS * VALUES + in_head + ${r}u] = result$r;
#end
      }
      if (real && slot >= 0) {
        let first = (u32(slot) * HEADS * VALUES + in_head) * KEY_QUADS + lane;
#for r own_rows
  #for i own_quads
        $states[first + ${r}u * KEY_QUADS + ${i}u * LANES] = state${r}_$i;
  #end
#end
      }
    }
    if (next >= TOKENS) { break; }

    reduce_row(row, 0u);
    $rest
    if (next > 0u) { workgroupBarrier(); }
#each vectors
    staged_$name[thread] = $quad;
#end
    staged_value[thread] = $value_quad;
    if (thread % TEAM == 0u) { staged_slot[thread / TEAM] = $target_slot; }
    workgroupBarrier();
  }
}
