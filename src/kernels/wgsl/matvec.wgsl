// x times the transpose of packed weights, for a few rows of x. Bound by the weights' bytes, so it asks for the first
// of them before anything else, and keeps UNROLL units a thread in flight.
//
// The workgroup runs the load slot once, into workgroup memory. A thread then follows one row of weights (a column of
// the result) through every SLICES-th unit, and the slices are added before the store slot.
const ROWS = ${rows}u;
const UNITS = ${units}u;
const SLICES = ${slices}u;
const STEP = SLICES * ${unroll}u;
const CHUNK = ${chunk}u;  // Units of x that workgroup memory holds at once.
const COLUMNS = THREADS / SLICES;
const FOLD = ${fold}u;  // Slices that a subgroup adds by itself.
const TEAM = THREADS;
#include parts/row_reductions

var<workgroup> partial_sums: array<f32, THREADS / FOLD * ROWS * ${most_weights}u>;

#if integer_dots
// 16 values of x as bytes, with their scale and their sum.
var<workgroup> x_codes: array<vec4u, ROWS * CHUNK * 2u>;
var<workgroup> x_scales: array<vec2f, ROWS * CHUNK * 2u>;

fn stage(row: u32, first_unit: u32) {
  for (var half = thread; half < min(CHUNK, UNITS - first_unit) * 2u; half += THREADS) {
  #for i 4
    let x$i = load(row, first_unit * 8u + half * 4u + ${i}u);
  #end
    let peaks = max(max(abs(x0), abs(x1)), max(abs(x2), abs(x3)));
    let peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
    let factor = 127.0 / max(peak, 1e-30);
    var codes: vec4u;
    var sum = 0;
  #for i 4
    {
      // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
      let bytes = (bitcast<vec4u>(fma(x$i, vec4f(factor), vec4f(12582912.0))) & vec4u(255u)) << vec4u(0u, 16u, 8u, 24u);
      codes[$i] = bytes.x | bytes.y | bytes.z | bytes.w;
      sum += dot4I8Packed(codes[$i], 0x01010101u);
    }
  #end
    x_codes[row * CHUNK * 2u + half] = codes;
    x_scales[row * CHUNK * 2u + half] = peak / 127.0 * vec2f(1.0, f32(sum));
  }
}

fn dot16(a: vec4u, b: vec4u) -> f32 {
  return f32(dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w));
}
#else
// By quad, and then by unit, so that neighbouring slices read different banks.
const PITCH = CHUNK | 1u;
var<workgroup> x_quads: array<vec4f, ROWS * 8u * PITCH>;

fn stage(row: u32, first_unit: u32) {
  for (var quad = thread; quad < min(CHUNK, UNITS - first_unit) * 8u; quad += THREADS) {
    x_quads[(row * 8u + quad % 8u) * PITCH + quad / 8u] = load(row, first_unit * 8u + quad);
  }
}
#end

#each segments
  #each weights
    #include parts/weights

fn ${w}_dot(unit: ${w}_Unit, row: u32, staged: u32) -> f32 {
    #if integer_dots
  let at = (row * CHUNK + staged) * 2u;
  let scaling = ${w}_scaling(unit);
  let x0 = x_scales[at];
  let x1 = x_scales[at + 1u];
  let first = dot16(${w}_codes(unit, 0u), x_codes[at]) * x0.x - ${w}_ZERO * x0.y;
  let second = dot16(${w}_codes(unit, 1u), x_codes[at + 1u]) * x1.x - ${w}_ZERO * x1.y;
  return first * scaling.x + second * scaling.y + (x0.y + x1.y) * scaling.z;
    #else
  var sums = vec4f();
      #for i 8
  sums = fma(${w}_quad(unit, ${i}u), x_quads[(row * 8u + ${i}u) * PITCH + staged], sums);
      #end
  return (sums.x + sums.y) + (sums.z + sums.w);
    #end
}
  #end

fn segment_$s(first_column: u32, first_row: u32) {
  let slice = thread / 8u % SLICES;
  let own_column = thread / (8u * SLICES) * 8u + thread % 8u;
  let column = min(first_column + own_column, ${columns}u - 1u);
  #each weights
    #for u unroll
  var ${w}_$u = ${w}_fetch(column, min(slice + ${u}u * SLICES, UNITS - 1u));
    #end
    #for r rows
  var ${w}_sum$r = 0.0;
    #end
  #end

  // The quad that this thread will store, if any, and what the store slot can load without the result.
  let own_quad = thread % (COLUMNS / 4u);
  let row = min(thread / (COLUMNS / 4u), ROWS - 1u);
  let quad = min(first_column / 4u + own_quad, ${columns}u / 4u - 1u);
  $store_loads

  #if load_needs_reductions
    #for r rows
  reduce_row(${r}u, ${r}u);
    #end
  #end
  for (var chunk = 0u; chunk < UNITS; chunk += CHUNK) {
    if (chunk > 0u) { workgroupBarrier(); }
  #for r rows
    stage(${r}u, chunk);
  #end
  #if !load_needs_reductions
    #for r rows
    if (chunk == 0u) { reduce_row(${r}u, ${r}u); }
    #end
  #end
    workgroupBarrier();
    for (var first = 0u; first < CHUNK; first += STEP) {
  #for u unroll
      {
        let staged = first + slice + ${u}u * SLICES;
    #each weights
        if ((UNITS % CHUNK == 0u && CHUNK % STEP == 0u) || chunk + staged < UNITS) {
      #for r rows
          ${w}_sum$r += ${w}_dot(${w}_$u, ${r}u, staged);
      #end
        }
        if (STEP < UNITS && chunk + staged + STEP < UNITS) { ${w}_$u = ${w}_fetch(column, chunk + staged + STEP); }
    #end
      }
  #end
    }
  }

  const PARTS = SLICES / FOLD;
  #each weights
    #for r rows
  {
    var sum = ${w}_sum$r * row_factor(${r}u);
      #if subgroup_min
    for (var step = 8u; step < 8u * FOLD; step *= 2u) { sum += subgroupShuffleXor(sum, step); }
      #end
    if (slice % FOLD == 0u) { partial_sums[((${p}u * ROWS + ${r}u) * PARTS + slice / FOLD) * COLUMNS + own_column] = sum; }
  }
    #end
  #end
  workgroupBarrier();
  if (thread >= ROWS * COLUMNS / 4u || first_column + own_quad * 4u >= ${columns}u) { return; }
  #each weights
  var product$p = vec4f();
  for (var part = 0u; part < PARTS; part++) {
    let at = ((${p}u * ROWS + row) * PARTS + part) * COLUMNS + own_quad * 4u;
    product$p += vec4f(partial_sums[at], partial_sums[at + 1u], partial_sums[at + 2u], partial_sums[at + 3u]);
  }
  #end
  $store
}
#end

#include parts/segments

fn run(group: u32) { run_segment(group, 0u); }
