// x times the transpose of packed weights, for a few rows of x. Bound by the weights' bytes, so it asks for the first
// of them while x is prepared, and keeps $unroll units a thread in flight.
//
// The workgroup runs the load slot once, into workgroup memory. A thread then follows one row of weights (a column of
// the result) through every SLICES-th unit, and the slices are added before the store slot.
//
// Rows that go through experts each have workgroups of their own, to which the chosen experts look like one matrix.
const ROWS = ${rows}u;
const UNITS = ${units}u;
const SLICES = ${slices}u;
const STEP = SLICES * ${unroll}u;
const CHUNK = ${chunk}u;  // Units of x that workgroup memory holds at once.
const COLUMNS = THREADS / SLICES;
const FOLD = ${fold}u;  // Slices that a subgroup adds by itself.
const TEAM = THREADS;
#include parts/row_reductions

#if groups
var<private> x_start: u32;
#else
const x_start = 0u;
#end

var<workgroup> partial_sums: array<f32, THREADS / FOLD * ROWS * ${most_weights}u>;

#if integer_dots
#include parts/byte_codes

// 16 values of x as bytes, with their scale and their sum.
var<workgroup> x_codes: array<vec4u, ROWS * CHUNK * 2u>;
var<workgroup> x_scales: array<vec2f, ROWS * CHUNK * 2u>;

// SHARERS threads convert each 16 values, so that with 4 their loads are neighbours.
const SHARERS = 4u / ${own_quads}u;

fn stage(row: u32, first_unit: u32) {
  let halves = min(CHUNK, UNITS - first_unit) * 2u;
  for (var first = 0u; first < CHUNK * 2u; first += ${stage_batch}u * THREADS / SHARERS) {
  #for b stage_batch
    let half$b = first + (thread + ${b}u * THREADS) / SHARERS;
    // A whole subgroup takes part, or none of it.
    let active$b = half$b / ${subgroup_halves}u * ${subgroup_halves}u < halves;
    var x$b: array<vec4f, $own_quads>;
    if (active$b) {
    #for i own_quads
      x$b[$i] = load(x_start + row, first_unit * 8u + min(half$b, halves - 1u) * 4u + thread % SHARERS + ${i}u);
    #end
    }
  #end
  #for b stage_batch
    if (active$b) { quantize(x$b, row * CHUNK * 2u + half$b, half$b < halves); }
  #end
  }
}

fn quantize(x: array<vec4f, $own_quads>, at: u32, wanted: bool) {
  var peaks = vec4f();
  #for i own_quads
  peaks = max(peaks, abs(x[$i]));
  #end
  var peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
  #if shared_halves
  peak = max(peak, subgroupShuffleXor(peak, 1u));
  peak = max(peak, subgroupShuffleXor(peak, 2u));
  #end
  var codes: vec4u;
  #for i own_quads
  codes[$i] = byte_codes(x[$i], peak);
  #end
  #if shared_halves
  codes = vec4u(codes.x, subgroupShuffleXor(codes.x, 1u), subgroupShuffleXor(codes.x, 2u), subgroupShuffleXor(codes.x, 3u));
  #end
  if (wanted && thread % SHARERS == 0u) {
    x_codes[at] = codes;
    x_scales[at] = peak / 127.0 * vec2f(1.0, dot16(codes, vec4u(0x01010101u)));
  }
}

fn dot16(a: vec4u, b: vec4u) -> f32 { return f32(byte_dot(a, b, 0)); }
#else
// By quad, and then by unit, so that neighbouring slices read different banks.
const PITCH = CHUNK | 1u;
var<workgroup> x_quads: array<vec4f, ROWS * 8u * PITCH>;

fn stage(row: u32, first_unit: u32) {
  for (var quad = thread; quad < min(CHUNK, UNITS - first_unit) * 8u; quad += THREADS) {
    x_quads[(row * 8u + quad % 8u) * PITCH + quad / 8u] = load(x_start + row, first_unit * 8u + quad);
  }
}
#end

// A thread's units are either neighbours, which share their block's header, or spread out and refilled one by one.
fn unit_in_step(slice: u32, u: u32) -> u32 { return select(slice + u * SLICES, slice * ${unroll}u + u, $neighbours != 0); }

const WHOLE_STEPS = UNITS % CHUNK == 0u;
fn bounded(unit: u32) -> u32 { return select(min(unit, UNITS - 1u), unit, WHOLE_STEPS); }

#each segments
  #each weights
    #include parts/weights

fn ${w}_next(column: u32, unit: u32) -> ${w}_Unit {
    #if !chosen
  return ${w}_fetch(column, unit);
    #else
      #if summed
  let expert = ${w}_route(x_start * ${chosen}u + unit / ${expert_units}u);
  return ${w}_fetch(expert * ${expert_rows}u + column, unit % ${expert_units}u);
      #else
  let expert = ${w}_route(x_start * ${chosen}u + column / ${expert_rows}u);
  return ${w}_fetch(expert * ${expert_rows}u + column % ${expert_rows}u, unit);
      #end
    #end
}

fn ${w}_dot(unit: ${w}_Unit, row: u32, staged: u32) -> f32 {
    #if integer_dots
  let at = (row * CHUNK + staged) * 2u;
  let scaling = ${w}_scaling(unit);
  let x0 = x_scales[at];
  let x1 = x_scales[at + 1u];
  let first = dot16(${w}_codes(unit, 0u), x_codes[at]) * x0.x - ${w}_ZERO * x0.y;
  let second = dot16(${w}_codes(unit, 1u), x_codes[at + 1u]) * x1.x - ${w}_ZERO * x1.y;
      #if half_biases
  return dot(vec4f(first, second, x0.y, x1.y), scaling);
      #else
  return first * scaling.x + second * scaling.y + (x0.y + x1.y) * scaling.z;
      #end
    #else
  var sums = vec4f();
      #for i 8
        #if code_book
  sums = fma(${w}_levels(unit, ${i}u), x_quads[(row * 8u + ${i}u) * PITCH + staged], sums);
        #else
  sums = fma(${w}_quad(unit, ${i}u), x_quads[(row * 8u + ${i}u) * PITCH + staged], sums);
        #end
      #end
      #if code_book
  return ((sums.x + sums.y) + (sums.z + sums.w)) * ${w}_largest(unit);
      #else
  return (sums.x + sums.y) + (sums.z + sums.w);
      #end
    #end
}
  #end

fn segment_$s(first_column: u32, first_row: u32) {
  let slice = thread / 8u % SLICES;
  let own_column = thread / (8u * SLICES) * 8u + thread % 8u;
  let column = min(first_column + own_column, ${columns}u - 1u);
  #each weights
    #for u unroll
  var ${w}_$u = ${w}_next(column, bounded(unit_in_step(slice, ${u}u)));
    #end
    #for r rows
  var ${w}_sum$r = 0.0;
    #end
  #end

  // The quad that this thread will store, if any, and what the store slot can load without the result.
  let own_quad = thread % (COLUMNS / 4u);
  let own_row = min(thread / (COLUMNS / 4u), ROWS - 1u);
  let row = x_start + own_row;
  let quad = min(first_column / 4u + own_quad, ${columns}u / 4u - 1u);
  $store_loads

  #each weights
    #if staged_tables
      #if stages_copy
  ${w}_stage_table();
      #end
    #end
  #end
  #if load_needs_reductions
    #for r rows
  reduce_row(x_start + ${r}u, ${r}u);
    #end
  #end
  for (var chunk = 0u; chunk < UNITS; chunk += CHUNK) {
    if (chunk > 0u) { workgroupBarrier(); }
  #for r rows
    stage(${r}u, chunk);
  #end
  #if !load_needs_reductions
    #for r rows
    if (chunk == 0u) { reduce_row(x_start + ${r}u, ${r}u); }
    #end
  #end
    workgroupBarrier();
    for (var first = 0u; first < CHUNK; first += STEP) {
      let next = chunk + first + STEP;
      let more = STEP < UNITS && next < UNITS;
  #for u unroll
      {
        let staged = first + unit_in_step(slice, ${u}u);
    #each weights
        if (WHOLE_STEPS || chunk + staged < UNITS) {
      #for r rows
          ${w}_sum$r += ${w}_dot(${w}_$u, ${r}u, staged);
      #end
        }
      #if !neighbours
        if (more) { ${w}_$u = ${w}_next(column, bounded(next + unit_in_step(slice, ${u}u))); }
      #end
    #end
      }
  #end
  #if neighbours
      if (more) {
    #each weights
      #for u unroll
        ${w}_$u = ${w}_next(column, bounded(next + unit_in_step(slice, ${u}u)));
      #end
    #end
      }
  #end
    }
  }

  const PARTS = SLICES / FOLD;
  #each weights
    #for r rows
  {
    var sum = ${w}_sum$r * row_factor(x_start + ${r}u);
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
    let at = ((${p}u * ROWS + own_row) * PARTS + part) * COLUMNS + own_quad * 4u;
    product$p += vec4f(partial_sums[at], partial_sums[at + 1u], partial_sums[at + 2u], partial_sums[at + 3u]);
  }
  #end
  $store
}
#end

#include parts/segments

fn run(group: u32) {
#if groups
  x_start = group % ${groups}u;
  run_segment(group / ${groups}u, 0u);
#else
  run_segment(group, 0u);
#end
}
