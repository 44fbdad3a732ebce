// f32 x times the transpose of packed weights, with plain arithmetic.
//
// A workgroup computes ROWS by COLUMNS results for each of a segment's weights, a unit of depth at a time. A thread
// keeps $own_rows rows by $own_quads quads of them in registers.
const GRID = vec2u($grid_rows, $grid_columns);
const ROWS = GRID.x * ${own_rows}u;
const COLUMNS = GRID.y * ${own_quads}u * 4u;
const UNITS = ${units}u;

// Both hold quads along the depth, for each of a unit's 8.
var<workgroup> x_quads: array<vec4f, 8u * ROWS>;
var<workgroup> weight_quads: array<vec4f, 8u * COLUMNS * ${most_weights}u>;

// The twist lets 8 threads write a row's quads to different banks.
fn x_place(row: u32, quad: u32) -> u32 { return quad * ROWS + (row ^ quad); }

fn fetch_x(first_row: u32, item: u32, unit: u32) -> vec4f {
  return $x[(x_row(first_row + item / 8u) * UNITS + unit) * 8u + item % 8u];
}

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
  var x$i = fetch_x(first_row, thread + ${i}u * THREADS, 0u);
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
    x_quads[x_place((thread + ${i}u * THREADS) / 8u, thread % 8u)] = x$i;
    x$i = fetch_x(first_row, thread + ${i}u * THREADS, next);
  #end
  #each weights
    if (${w}_item < COLUMNS) {
      // Ordered by place in the quad of columns, so that neighbouring threads read neighbours.
      let at = ${p}u * 8u * COLUMNS + ${w}_item % 4u * (COLUMNS / 4u) + ${w}_item / 4u;
    #for q 8
      weight_quads[at + ${q}u * COLUMNS] = ${w}_quad(${w}_unit, ${q}u);
    #end
      ${w}_unit = ${w}_fetch(${w}_column, next);
    }
  #end
    workgroupBarrier();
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
