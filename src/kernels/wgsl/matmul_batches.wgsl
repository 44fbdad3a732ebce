// Products of any type: input0 [batches, rows, depth] times input1 [batches, depth, columns]. Both slots take a batch,
// a row and a column. A workgroup computes TILE by TILE results, and each thread $tile by $tile quads of them.
// Arguments: rows, columns, depth, and a bit for each input that runs along the depth in memory.
const SIDE = 16u;
const QUADS = ${tile}u * SIDE;
const TILE = 4u * QUADS;
const DEPTH = THREADS / QUADS;
// Padding spreads the depths over the banks. Types of 8 bytes fill 16 KiB without it.
const PITCH = QUADS + 1u - ${wide}u;

// A quad's four rows, or columns, lie QUADS apart, so that neighbouring threads have neighbours.
#if long
alias Quad = array<vec2u, 4>;
#else
alias Quad = vec4<$type>;
#end
// With room for two stages, one is filled while the other is in use.
const STAGES = 1u + ${roomy}u;
var<workgroup> left: array<Quad, STAGES * DEPTH * PITCH>;
var<workgroup> right: array<Quad, STAGES * DEPTH * PITCH>;

#each combined
fn plus(a: $type, b: $type) -> $type { return $combine; }
#end
#each multiplied
fn times(a: $type, b: $type) -> $type { return $combine; }
#end

fn accumulated(sums: Quad, a: $type, b: Quad) -> Quad {
  return Quad(
#for i 4
    plus(sums[$i], times(a, b[$i])),
#end
  );
}

// The depth and the quad that this thread fetches.
fn fetched_place(along_depth: bool) -> vec2u {
  return select(vec2u(thread / QUADS, thread % QUADS), vec2u(thread % DEPTH, thread / DEPTH), along_depth);
}

fn run(group: u32) {
  let size = vec2u($argument0, $argument1);
  let depth = $argument2;
  let tiles = (size + TILE - 1u) / TILE;
  let batch = group / (tiles.x * tiles.y);
  let corner = vec2u(group / tiles.y % tiles.x, group % tiles.y) * TILE;
  let a = fetched_place(($argument3 & 1u) != 0u);
  let b = fetched_place(($argument3 & 2u) != 0u);
  let rows = min(corner.x + a.y + vec4u(0u, 1u, 2u, 3u) * QUADS, vec4u(size.x - 1u));
  let columns = min(corner.y + b.y + vec4u(0u, 1u, 2u, 3u) * QUADS, vec4u(size.y - 1u));
  // Threads 1 apart share their columns and threads 2 apart their rows, which halves the reads of workgroup memory.
  let place = vec2u(thread % 2u + thread / 16u % 2u * 2u + thread / 64u * 4u, thread / 2u % 8u + thread / 32u % 2u * 8u);

#for i tile
  #for r 4
    #for j tile
  var sums${i}_${r}_$j = Quad();
    #end
  #end
#end
  var a_quad = Quad(
#for r 4
    input0(batch, rows[$r], min(a.x, depth - 1u)),
#end
  );
  var b_quad = Quad(
#for r 4
    input1(batch, min(b.x, depth - 1u), columns[$r]),
#end
  );
  for (var first = 0u; first < depth; first += DEPTH) {
    let stage = first / DEPTH % STAGES * DEPTH * PITCH;
    if (first + a.x >= depth) { a_quad = Quad(); }
    if (first + b.x >= depth) { b_quad = Quad(); }
    if (STAGES == 1u) { workgroupBarrier(); }
    left[stage + a.x * PITCH + a.y] = a_quad;
    right[stage + b.x * PITCH + b.y] = b_quad;
#for r 4
    a_quad[$r] = input0(batch, rows[$r], min(first + DEPTH + a.x, depth - 1u));
    b_quad[$r] = input1(batch, min(first + DEPTH + b.x, depth - 1u), columns[$r]);
#end
    workgroupBarrier();
    for (var at = stage; at < stage + DEPTH * PITCH; at += ${unroll}u * PITCH) {
#for k unroll
      {
  #for i tile
        let left$i = left[at + ${k}u * PITCH + ${i}u * SIDE + place.x];
        let right$i = right[at + ${k}u * PITCH + ${i}u * SIDE + place.y];
  #end
  #for i tile
    #for r 4
      #for j tile
        sums${i}_${r}_$j = accumulated(sums${i}_${r}_$j, left$i[$r], right$j);
      #end
    #end
  #end
      }
#end
    }
  }

#for i tile
  #for r 4
  {
    let row = corner.x + ${r}u * QUADS + ${i}u * SIDE + place.x;
    #for j tile
      #for c 4
    {
      let column = corner.y + ${c}u * QUADS + ${j}u * SIDE + place.y;
      if ((row < size.x) & (column < size.y)) { output((batch * size.x + row) * size.y + column, sums${i}_${r}_$j[$c]); }
    }
      #end
    #end
  }
  #end
#end
}
