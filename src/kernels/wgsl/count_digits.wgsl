// Counts the elements of each tile that have each digit, as [rows, digits, tiles].
#include parts/digits
var<workgroup> counts: array<atomic<u32>, THREADS>;

fn run(group: u32) {
  let tile = tile_of(group);
  atomicStore(&counts[thread], 0u);
#for k tile
  let element$k = input0(tile.first + min(${k}u * THREADS + thread, tile.count - 1u));
#end
  workgroupBarrier();
#for k tile
  if (${k}u * THREADS + thread < tile.count) { atomicAdd(&counts[digit_of(element$k)], 1u); }
#end
  workgroupBarrier();
  output(tile.tally, atomicLoad(&counts[thread]));
}
