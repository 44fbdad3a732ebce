// The last four bits are a 3-bit scale, and whether the whole unit moves down.
const ${w}_INDEX_BITS = 11u;
#include parts/ternary_points
fn ${w}_index_top(unit: ${w}_Unit) -> u32 { return (${w}_own_half(unit, unit.scale) >> 4u) & 2048u; }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let step = ${w}_block_scale(unit) / 64.0;
  let scale = fma(f32(${w}_own_half(unit, unit.scale) & 0x7000u), step / 2048.0, step);
  return vec3f(scale, scale, 0.0);
}
