// Products of any type: input0 [batches, rows, depth] times input1 [batches, depth, columns]. A workgroup computes
// $tile by $tile results, and each of its threads OWN by OWN of them.
// Arguments: rows, columns, depth.
const SIDE = 16u;
const TILE = ${tile}u;
const OWN = TILE / SIDE;
const DEPTH = 8u;
var<workgroup> left: array<$type, DEPTH * TILE>;
var<workgroup> right: array<$type, DEPTH * TILE>;

#each combined
fn plus(a: $type, b: $type) -> $type { return $combine; }
#end
#each multiplied
fn times(a: $type, b: $type) -> $type { return $combine; }
#end

fn run(group: u32) {
  let size = vec2u($argument0, $argument1);
  let depth = $argument2;
  let tiles = (size + TILE - 1u) / TILE;
  let batch = group / (tiles.x * tiles.y);
  let corner = vec2u(group / tiles.y % tiles.x, group % tiles.y) * TILE;
  let place = vec2u(thread / SIDE, thread % SIDE);
  var sums: array<$type, OWN * OWN>;
  for (var first = 0u; first < depth; first += DEPTH) {
    for (var item = thread; item < DEPTH * TILE; item += THREADS) {
      let a = vec2u(corner.x + item / DEPTH, first + item % DEPTH);
      let b = vec2u(first + item / TILE, corner.y + item % TILE);
      left[item] = $type();
      right[item] = $type();
      if (a.x < size.x && a.y < depth) { left[item] = input0((batch * size.x + a.x) * depth + a.y); }
      if (b.x < depth && b.y < size.y) { right[item] = input1((batch * depth + b.x) * size.y + b.y); }
    }
    workgroupBarrier();
    for (var k = 0u; k < DEPTH; k++) {
      for (var i = 0u; i < OWN * OWN; i++) {
        let own = vec2u(i / OWN, i % OWN) * SIDE + place;
        sums[i] = plus(sums[i], times(left[own.x * DEPTH + k], right[k * TILE + own.y]));
      }
    }
    workgroupBarrier();
  }
  for (var i = 0u; i < OWN * OWN; i++) {
    let at = corner + vec2u(i / OWN, i % OWN) * SIDE + place;
    if (all(at < size)) { $output[(batch * size.x + at.x) * size.y + at.y] = sums[i]; }
  }
}
