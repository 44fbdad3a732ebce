// f16 x times the transpose of packed weights, on cooperative matrices with f32 sums.
//
// A workgroup computes ROWS by COLUMNS results for each of a segment's weights. Every step decodes DEPTH weights of
// each column into workgroup memory, while the next step's bytes travel to registers. Its subgroups form a grid over
// rows, columns and, when there are few rows, the depth.
const GRID = vec3u($grid_rows, $grid_columns, $grid_depth);
const ROWS = GRID.x * ${row_tiles}u * T;
const COLUMNS = GRID.y * ${column_tiles}u * T;
const DEPTH = ${depth}u;
const STEPS = ${units}u * 32u / DEPTH;
const STAGES = ${stages}u;
const PITCH = DEPTH / 4u + 2u;  // In quads. The padding spreads rows over the banks.
const X_VECTORS = ROWS * DEPTH / 8u;
const WEIGHT_UNITS = COLUMNS * DEPTH / 32u;
const STAGE_QUADS = (ROWS + COLUMNS * ${most_weights}u) * PITCH;
const ROUND = ${round}u;  // Tiles of each weight that a subgroup hands to the store slot at once.
const ROW_QUADS = ROUND * T / 4u;
const ROUND_QUADS = T * ROW_QUADS;

const RESULT_PITCH = ROW_QUADS;
#include parts/matrices

var<workgroup> staged: array<vec4h, STAGES * STAGE_QUADS>;
var<workgroup> results: array<vec4f, GRID.x * GRID.y * GRID.z * ROUND_QUADS * ${most_weights}u>;

fn fetch_x(first_row: u32, item: u32, step: u32) -> vec4u {
  let row = min(first_row + item / (DEPTH / 8u), parameters.size - 1u);
  return $x[row * ${units}u * 4u + step * (DEPTH / 8u) + item % (DEPTH / 8u)];
}

#each segments
  #each weights
    #include parts/weights
  #end

fn segment_$s(first_column: u32, first_row: u32) {
  let place = vec3u(subgroup % GRID.x, subgroup / GRID.x % GRID.y, subgroup / (GRID.x * GRID.y));
  #for i x_loads
  var x$i = fetch_x(first_row, (thread + ${i}u * THREADS) % X_VECTORS, 0u);
  #end
  #each weights
    #for i weight_loads
  // A second weight starts where the first ends, in case there are threads to spare.
  let ${w}_item$i = (thread + ${p}u * WEIGHT_UNITS) % THREADS + ${i}u * THREADS;
  let ${w}_column$i = min(first_column + ${w}_item$i % COLUMNS, ${columns}u - 1u);
  let ${w}_loads$i = WEIGHT_UNITS % THREADS == 0u || ${w}_item$i < WEIGHT_UNITS;
  var ${w}_$i: ${w}_Unit;
  if (${w}_loads$i) { ${w}_$i = ${w}_fetch(${w}_column$i, ${w}_item$i / COLUMNS); }
    #end
    #for i row_tiles
      #for j column_tiles
  var ${w}_sums${i}_$j: Sums;
      #end
    #end
  #end

  for (var step = 0u; step < STEPS; step++) {
    let stage = step % STAGES * STAGE_QUADS;
    let next = min(step + 1u, STEPS - 1u);
  #for i x_loads
    {
      let item = thread + ${i}u * THREADS;
      if (X_VECTORS % THREADS == 0u || item < X_VECTORS) {
        let at = stage + item / (DEPTH / 8u) * PITCH + item % (DEPTH / 8u) * 2u;
        staged[at] = bitcast<vec4h>(x$i.xy);
        staged[at + 1u] = bitcast<vec4h>(x$i.zw);
        x$i = fetch_x(first_row, item, next);
      }
    }
  #end
  #each weights
    #for i weight_loads
    if (${w}_loads$i) {
      let at = stage + (ROWS + ${p}u * COLUMNS + ${w}_item$i % COLUMNS) * PITCH + ${w}_item$i / COLUMNS * 8u;
      #for q 8
      staged[at + ${q}u] = ${w}_halves(${w}_$i, ${q}u);
      #end
      ${w}_$i = ${w}_fetch(${w}_column$i, next * (DEPTH / 32u) + ${w}_item$i / COLUMNS);
    }
    #end
  #end
    workgroupBarrier();
  #for k depth_tiles
    {
      let at = stage + (${k}u * GRID.z + place.z) * (T / 4u);
    #for i row_tiles
      let left$i = coopLoadT<Left>(&staged[at + (place.x * ${row_tiles}u + ${i}u) * T * PITCH], PITCH);
    #end
    #each weights
      #for j column_tiles
      {
        let first = ROWS + ${p}u * COLUMNS + (place.y * ${column_tiles}u + ${j}u) * T;
        let right = coopLoad<Right>(&staged[at + first * PITCH], PITCH);
        #for i row_tiles
        ${w}_sums${i}_$j = coopMultiplyAdd(left$i, right, ${w}_sums${i}_$j);
        #end
      }
      #end
    #end
    }
  #end
    if (STAGES == 1u) { workgroupBarrier(); }
  }

  // Matrices have no element access, so the sums reach the store slot through workgroup memory.
  const SUBGROUPS = GRID.x * GRID.y * GRID.z;
  const ROUNDS_A_ROW = ${column_tiles}u / ROUND;
  for (var pass_index = 0u; pass_index < ${row_tiles}u * ROUNDS_A_ROW; pass_index++) {
  #for i row_tiles
    #for j column_tiles
    if (pass_index == ${i}u * ROUNDS_A_ROW + ${j}u / ROUND) {
      #each weights
      store_sums(${w}_sums${i}_$j, (${p}u * SUBGROUPS + subgroup) * ROUND_QUADS + ${j}u % ROUND * T / 4u);
      #end
    }
    #end
  #end
    workgroupBarrier();
    const QUADS = GRID.x * GRID.y * ROUND_QUADS;
  #for n store_items
    {
      let item = thread + ${n}u * THREADS;
      let owner = item / ROUND_QUADS;
      let own_row = first_row + (owner % GRID.x * ${row_tiles}u + pass_index / ROUNDS_A_ROW) * T + item / ROW_QUADS % T;
      let own_quad = (first_column + (owner / GRID.x * ${column_tiles}u + pass_index % ROUNDS_A_ROW * ROUND) * T) / 4u + item % ROW_QUADS;
      let row = min(own_row, parameters.size - 1u);
      let quad = min(own_quad, ${columns}u / 4u - 1u);
      $store_loads
      if (item < QUADS && own_row == row && own_quad == quad) {
    #each weights
        var product$p = vec4f();
        for (var z = 0u; z < GRID.z; z++) { product$p += results[${p}u * SUBGROUPS * ROUND_QUADS + z * QUADS + item]; }
    #end
        $store
      }
    }
  #end
    workgroupBarrier();
  }
}
#end

#include parts/segments

// Neighbouring workgroups share their weights, which then come from the cache.
fn run(group: u32) {
  let row_groups = (parameters.size + ROWS - 1u) / ROWS;
  run_segment(group / row_groups, group % row_groups * ROWS);
}
