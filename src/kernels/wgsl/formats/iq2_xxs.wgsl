// Four 8-bit indices; then four times seven signs, and a 4-bit scale.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
#include parts/grid_points
fn ${w}_eight(unit: ${w}_Unit, i: u32) -> vec2u {
  return ${w}_with_signs(${w}_point(extractBits(unit.high.x, 8u * i, 8u)), ${w}_even_signs(unit.high.y >> (7u * i)));
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  return ${w}_odd_scales(${w}_block_scale(unit), 0.125, vec2u(unit.high.y >> 28u));
}
