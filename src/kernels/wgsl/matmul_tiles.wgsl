// x times the transpose of packed weights, without matrices. x is f32, or with `integer_dots` what byte_units.wgsl
// makes of it.
//
// A workgroup computes ROWS by COLUMNS results for each of a segment's weights, a unit of depth at a time. A thread
// keeps $own_rows rows by $own_quads quads of them in registers.
const GRID = vec2u($grid_rows, $grid_columns);
const ROWS = GRID.x * ${own_rows}u;
const COLUMNS = GRID.y * ${own_quads}u * 4u;
const UNITS = ${units}u;

#if integer_dots
#include parts/byte_codes

// A unit of either is its two halves' codes, and then what scales them.
const VECTORS = 3u;
var<workgroup> x_quads: array<vec4u, 3u * ROWS>;
var<workgroup> weight_quads: array<vec4u, 3u * COLUMNS * ${most_weights}u>;

fn x_place(row: u32, vector: u32) -> u32 { return row * 3u + vector; }
#else
// Both hold quads along the depth, for each of a unit's 8.
const VECTORS = 8u;
var<workgroup> x_quads: array<vec4f, 8u * ROWS>;
var<workgroup> weight_quads: array<vec4f, 8u * COLUMNS * ${most_weights}u>;

// The twist lets 8 threads write a row's quads to different banks.
fn x_place(row: u32, quad: u32) -> u32 { return quad * ROWS + (row ^ quad); }
#end

fn x_start(first_row: u32, item: u32) -> u32 { return x_row(first_row + item / VECTORS) * UNITS * VECTORS + item % VECTORS; }

#each segments
  #each weights
    #include parts/weights
  #end

fn store_$s(own_row: u32, quad: u32, product0: vec4f, product1: vec4f) {
  if (!has_row(own_row) || quad >= ${columns}u / 4u) { return; }
  let row = result_row(own_row);
  $store_loads
  $store
}

fn segment_$s(first_column: u32, first_row: u32) {
  let place = vec2u(thread / GRID.y, thread % GRID.y);
  #for i x_loads
  let item$i = thread + ${i}u * THREADS;
  let start$i = x_start(first_row, item$i);
  var x$i = $x[start$i];
  #end
  #each weights
  let ${w}_item = (thread + ${p}u * COLUMNS) % THREADS;
  let ${w}_column = weight_row(first_column + ${w}_item, ${columns}u);
  var ${w}_unit: ${w}_Unit;
  if (${w}_item < COLUMNS) { ${w}_unit = ${w}_fetch(${w}_column, 0u); }
    #for i own_rows
      #for j own_quads
  var ${w}_sums${i}_$j = vec4f();
      #end
    #end
  #end

  for (var unit = 0u; unit < UNITS; unit++) {
    let next = min(unit + 1u, UNITS - 1u);
  #for i x_loads
    if ((${i}u + 1u) * THREADS <= ROWS * VECTORS || item$i < ROWS * VECTORS) {
      x_quads[x_place(item$i / VECTORS, item$i % VECTORS)] = x$i;
      x$i = $x[start$i + next * VECTORS];
    }
  #end
  #each weights
    if (${w}_item < COLUMNS) {
      // Ordered by place in the quad of columns, so that neighbouring threads read neighbours.
      let at = ${p}u * VECTORS * COLUMNS + ${w}_item % 4u * (COLUMNS / 4u) + ${w}_item / 4u;
    #if integer_dots
      weight_quads[at] = ${w}_codes(${w}_unit, 0u);
      weight_quads[at + COLUMNS] = ${w}_codes(${w}_unit, 1u);
      let lines = vec4f(${w}_line(${w}_unit, 0u), ${w}_line(${w}_unit, 1u));
      weight_quads[at + 2u * COLUMNS] = bitcast<vec4u>(lines.xzyw);
    #else
      #for q 8
      weight_quads[at + ${q}u * COLUMNS] = ${w}_quad(${w}_unit, ${q}u);
      #end
    #end
      ${w}_unit = ${w}_fetch(${w}_column, next);
    }
  #end
    workgroupBarrier();
  #if integer_dots
    #include parts/byte_products
  #else
    for (var quad = 0u; quad < 8u; quad++) {
  #each weights
    #for j own_quads
      let ${w}_at$j = (${p}u * 8u + quad) * COLUMNS + ${j}u * GRID.y + place.y;
      let ${w}_block$j = transpose(mat4x4f(
      #for c 4
        weight_quads[${w}_at$j + ${c}u * (COLUMNS / 4u)],
      #end
      ));
    #end
  #end
  #for i own_rows
      {
        let x = x_quads[x_place(${i}u * GRID.x + place.x, quad)];
    #each weights
      #for j own_quads
        #for k 4
        ${w}_sums${i}_$j = fma(vec4f(x[$k]), ${w}_block$j[$k], ${w}_sums${i}_$j);
        #end
      #end
    #end
      }
  #end
    }
  #end
    workgroupBarrier();
  }

  #for i own_rows
    #for j own_quads
  store_$s(first_row + ${i}u * GRID.x + place.x, first_column / 4u + ${j}u * GRID.y + place.y,
      #each weights
    ${w}_sums${i}_$j,
      #end
      #if !paired
    vec4f(),
      #end
  );
    #end
  #end
}
#end

#include parts/segments
#include parts/tile_rows
