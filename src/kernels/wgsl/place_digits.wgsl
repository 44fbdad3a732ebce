// Sorts each row by one digit, and keeps the order of equals. input1 is [rows, digits, tiles]: how many elements of all
// rows come before a tile's first with that digit. The tile is sorted in workgroup memory, so that writes are in runs.
// Subgroups must have one width, of at most 32.
#include parts/digits
const LANES = ${subgroup_min}u;
const SUBGROUPS = THREADS / LANES;
// For each subgroup and digit, in 16 bits: first a count of elements, and then where they start in `held`.
var<workgroup> counts: array<atomic<u32>, SUBGROUPS / 2u * THREADS>;
var<workgroup> subgroup_totals: array<u32, SUBGROUPS>;
var<workgroup> shifts: array<u32, THREADS>;  // From a place in `held` to one in the result, by digit.
var<workgroup> held: array<$type, TILE>;

fn own_word(digit: u32) -> u32 { return subgroup / 2u * THREADS + digit; }
fn own_half(word: u32) -> u32 { return (word >> (subgroup % 2u * 16u)) & 0xffffu; }

// Counts an element in, and returns how many of this subgroup's with its digit came before it.
fn count_in(digit: u32) -> u32 {
  var peers = 0xffffffffu >> (32u - LANES);
#for bit 8
  {
    let is_set = (digit & (1u << ${bit}u)) != 0u;
    peers &= subgroupBallot(is_set).x ^ select(0xffffffffu, 0u, is_set);
  }
#end
  let before = countOneBits(peers & ((1u << subgroup_lane) - 1u));
  var word = 0u;
  if (before == 0u) { word = atomicAdd(&counts[own_word(digit)], countOneBits(peers) << (subgroup % 2u * 16u)); }
  return own_half(subgroupShuffle(word, firstTrailingBit(peers))) + before;
}

fn run(group: u32) {
  let tile = tile_of(group);
  for (var i = 0u; i < SUBGROUPS / 2u; i++) { atomicStore(&counts[i * THREADS + thread], 0u); }
  // The padding has the greatest digit, and so stays last.
  let own_first = subgroup * ${tile}u * LANES + subgroup_lane;
#for k tile
  let loaded$k = input0(tile.first + min(own_first + ${k}u * LANES, tile.count - 1u));
#end
  let earlier = input1(tile.tally);
  workgroupBarrier();
#for k tile
  let element$k = select(~$type(), loaded$k, own_first + ${k}u * LANES < tile.count);
  let before$k = count_in(digit_of(element$k));
#end
  workgroupBarrier();

  var halves = 0u;
  for (var i = 0u; i < SUBGROUPS / 2u; i++) { halves += atomicLoad(&counts[i * THREADS + thread]); }
  let total = (halves & 0xffffu) + (halves >> 16u);
  var start = subgroupExclusiveAdd(total);
  if (subgroup_lane == LANES - 1u) { subgroup_totals[subgroup] = start + total; }
  workgroupBarrier();
  for (var i = 0u; i < subgroup; i++) { start += subgroup_totals[i]; }
  shifts[thread] = earlier - start;
  for (var i = 0u; i < SUBGROUPS / 2u; i++) {
    let word = atomicLoad(&counts[i * THREADS + thread]);
    atomicStore(&counts[i * THREADS + thread], start * 0x10001u + (word << 16u));
    start += (word & 0xffffu) + (word >> 16u);
  }
  workgroupBarrier();

#for k tile
  held[own_half(atomicLoad(&counts[own_word(digit_of(element$k))])) + before$k] = element$k;
#end
  workgroupBarrier();
#for k tile
  if (${k}u * THREADS + thread < tile.count) {
    let element = held[${k}u * THREADS + thread];
    output(shifts[digit_of(element)] + ${k}u * THREADS + thread, element);
  }
#end
}
