// Rounds x to bytes, for matmul_tiles.wgsl. Each of the argument's units of 32 values becomes 12 words: eight of codes,
// each half's sum of codes, the scale, and the sum of the rounded values.
#include parts/byte_codes
var<workgroup> peaks: array<f32, THREADS>;
var<workgroup> sums: array<i32, THREADS>;

fn run(group: u32) {
  let unit = group * (THREADS / 8u) + thread / 8u;
  let quad = thread % 8u;
  let at = min(unit, $argument0 - 1u) * 32u + quad * 4u;
  let x = vec4f(input0(at), input0(at + 1u), input0(at + 2u), input0(at + 3u));
  peaks[thread] = max(max(abs(x.x), abs(x.y)), max(abs(x.z), abs(x.w)));
  workgroupBarrier();
  var peak = 0.0;
#for i 8
  peak = max(peak, peaks[thread - quad + ${i}u]);
#end
  let codes = byte_codes(x, peak);
  sums[thread] = dot4I8Packed(codes, 0x01010101u);
  workgroupBarrier();
  if (unit >= $argument0) { return; }
  output(unit * 12u + quad, codes);
  if (quad >= 4u) { return; }
  var halves = vec2i();
#for i 4
  halves += vec2i(sums[thread - quad + ${i}u], sums[thread - quad + ${i}u + 4u]);
#end
  let scales = peak / 127.0 * vec2f(1.0, f32(halves.x + halves.y));
  output(unit * 12u + 8u + quad, vec4u(bitcast<vec2u>(halves), bitcast<vec2u>(scales))[quad]);
}
