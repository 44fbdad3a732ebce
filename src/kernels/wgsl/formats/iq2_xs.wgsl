// Four times a 9-bit index and seven signs. Each half has a 4-bit scale.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
#include parts/grid_points
fn ${w}_eight(unit: ${w}_Unit, i: u32) -> vec2u {
  let bits = unit.high[i / 2u] >> (i % 2u * 16u);
  return ${w}_with_signs(${w}_point(bits & 511u), ${w}_even_signs(bits >> 9u));
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let own = unit.scale >> (unit.row % 4u * 8u);
  return ${w}_odd_scales(${w}_block_scale(unit), 0.125, vec2u(own, own >> 4u) & vec2u(15u));
}
