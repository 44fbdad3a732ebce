// What the two kernels of a pass of the radix sort share. A workgroup takes a tile of a row of input0, with $tile
// elements for each thread, and has a thread for each value of a digit.
// Arguments: the length of a row, and the digit's lowest bit.
#include parts/sort_keys
const TILE = ${tile}u * THREADS;

fn digit_of(element: $input_type) -> u32 { return (rank(element) >> $argument1) % THREADS; }

struct Tile {
  first: u32,  // Its first element's number in input0.
  count: u32,
  tally: u32,  // The place of this thread's digit in [rows, digits, tiles].
}

fn tile_of(group: u32) -> Tile {
  let tiles = ($argument0 - 1u) / TILE + 1u;
  let row = group / tiles;
  let column = group % tiles * TILE;
  return Tile(row * $argument0 + column, min(TILE, $argument0 - column), (row * THREADS + thread) * tiles + group % tiles);
}
