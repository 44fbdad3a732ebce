// f16 x times the transpose of packed weights, on cooperative matrices with f32 sums.
//
// A workgroup computes ROWS by COLUMNS results for each of a segment's weights. Every step decodes DEPTH weights of
// each column into workgroup memory, while later steps' bytes travel to registers. Its subgroups form a grid over
// rows, columns and, when there are few rows, the depth.
const GRID = vec3u($grid_rows, $grid_columns, $grid_depth);
const ROWS = GRID.x * ${row_tiles}u * T;
const COLUMNS = GRID.y * ${column_tiles}u * T;
const DEPTH = ${depth}u;
const BATCHES = ${units}u * 32u / DEPTH / ${batch}u;  // Of steps whose bytes are fetched together.
const PITCH = DEPTH / 4u + 2u;  // In quads. The padding spreads rows over the banks.
const X_LANES = DEPTH / 8u;  // Threads that fetch a row of x.
const X_ROWS = THREADS / X_LANES;
const WEIGHT_UNITS = COLUMNS * DEPTH / 32u;
const ROUND = ${round}u;  // Tiles of each weight that a subgroup hands to the store slot at once.
const ROW_QUADS = ROUND * T / 4u;
const ROUND_QUADS = T * ROW_QUADS;

const RESULT_PITCH = ROW_QUADS;
#include parts/matrices

var<workgroup> staged: array<vec4h, (ROWS + COLUMNS * ${most_weights}u) * PITCH>;
var<workgroup> results: array<vec4f, GRID.x * GRID.y * GRID.z * ROUND_QUADS * ${most_weights}u>;

#if grouped
var<private> x_starts: array<u32, $x_loads>;
#end

fn fetch_x(first_row: u32, i: u32, step: u32) -> vec4u {
#if grouped
  return $x[x_starts[i] + step * X_LANES];
#else
  let row = first_row + thread / X_LANES % ROWS;
  let skipped = select(min(row + i * X_ROWS, parameters.size - 1u) - row, i * X_ROWS, $whole_tiles != 0);
  return $x[row * ${units}u * 4u + thread % X_LANES + step * X_LANES + skipped * ${units}u * 4u];
#end
}

#each segments
  #each weights
    #include parts/weights
  #end

fn segment_$s(first_column: u32, first_row: u32) {
  let place = vec3u(subgroup % GRID.x, subgroup / GRID.x % GRID.y, subgroup / (GRID.x * GRID.y));
  let x_place = thread / X_LANES * PITCH + thread % X_LANES * 2u;
  #if grouped
    #for i x_loads
  x_starts[$i] = x_row(thread / X_LANES + ${i}u * X_ROWS) * ${units}u * 4u + thread % X_LANES;
    #end
  #end
  #each weights
    #for i weight_loads
  // A second weight starts where the first ends, in case there are threads to spare.
  let ${w}_item$i = (thread + ${p}u * WEIGHT_UNITS) % THREADS + ${i}u * THREADS;
  let ${w}_column$i = weight_row(first_column + ${w}_item$i % COLUMNS, ${columns}u);
  let ${w}_loads$i = WEIGHT_UNITS % THREADS == 0u || ${w}_item$i < WEIGHT_UNITS;
      #for a batch
  var ${w}_fetched${a}_$i: ${w}_Unit;
  var ${w}_held${a}_$i: ${w}_Unit;
      #end
    #end
    #for i row_tiles
      #for j column_tiles
  var ${w}_sums${i}_$j: Sums;
      #end
    #end
  #end
  #for a batch
    #for i x_loads
  var x_fetched${a}_$i: vec4u;
  var x_held${a}_$i: vec4u;
    #end
  #end

  var batch = 0u;
  #include parts/matrix_fetch
  // The fetch ends the loop's body, and the trip count is hidden, or drivers move the fetch down to its first use.
  for (var turn = parameters.zero;; turn++) {
    if (turn > 0u) {
  #for a batch
    #if held
      #include parts/matrix_stage
    #end
      workgroupBarrier();
    #for k depth_tiles
      {
        let at = (${k}u * GRID.z + place.z) * (T / 4u);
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
      workgroupBarrier();
  #end
    }
    if (turn == BATCHES + parameters.zero) { break; }
  #for a batch
    #for i x_loads
    x_held${a}_$i = x_fetched${a}_$i;
    #end
    #each weights
      #for i weight_loads
    ${w}_held${a}_$i = ${w}_fetched${a}_$i;
      #end
    #end
    #if !held
      #include parts/matrix_stage
    #end
  #end
    batch = min(turn + 1u, BATCHES - 1u);
  #include parts/matrix_fetch
  }

  // Matrices have no element access, so the sums reach the store slot through workgroup memory, in rounds. The store
  // slot's loads for AHEAD rounds start together: their scopes nest, and the earliest round's is the innermost.
  const SUBGROUPS = GRID.x * GRID.y * GRID.z;
  const ROUNDS_A_ROW = ${column_tiles}u / ROUND;
  const QUADS = GRID.x * GRID.y * ROUND_QUADS;
  const AHEAD = ${ahead}u;
  for (var first_round = 0u; first_round < ${row_tiles}u * ROUNDS_A_ROW; first_round += AHEAD) {
  #for g ahead
    #for n store_items
    {
      let own_round = first_round + AHEAD - 1u - ${g}u;
      let item = thread + ${n}u * THREADS;
      let owner = item / ROUND_QUADS;
      let own_row = first_row + (owner % GRID.x * ${row_tiles}u + own_round / ROUNDS_A_ROW) * T + item / ROW_QUADS % T;
      let own_quad = (first_column + (owner / GRID.x * ${column_tiles}u + own_round % ROUNDS_A_ROW * ROUND) * T) / 4u + item % ROW_QUADS;
      let row = result_row(own_row);
      let quad = min(own_quad, ${columns}u / 4u - 1u);
      $store_loads
    #end
  #end
  #for g ahead
    #for i row_tiles
      #for j column_tiles
      if ((${i}u * ROUNDS_A_ROW + ${j}u / ROUND) % AHEAD == ${g}u && first_round + ${g}u == ${i}u * ROUNDS_A_ROW + ${j}u / ROUND) {
        #each weights
        store_sums(${w}_sums${i}_$j, (${p}u * SUBGROUPS + subgroup) * ROUND_QUADS + ${j}u % ROUND * T / 4u);
        #end
      }
      #end
    #end
      workgroupBarrier();
    #for n store_items
      if (item < QUADS && has_row(own_row) && own_quad == quad) {
      #each weights
        var product$p = vec4f();
        for (var z = 0u; z < GRID.z; z++) { product$p += results[${p}u * SUBGROUPS * ROUND_QUADS + z * QUADS + item]; }
      #end
        $store
      }
    }
    #end
    workgroupBarrier();
  #end
  }
}
#end

#include parts/segments
#include parts/tile_rows
