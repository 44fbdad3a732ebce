// Four 10-bit indices and 32 signs. The indices' tops lie before the halves' 4-bit scales.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
#include parts/grid_points
fn ${w}_eight(unit: ${w}_Unit, i: u32) -> vec2u {
  let index = extractBits(unit.high.x, 8u * i, 8u) | (extractBits(${w}_own_half(unit, unit.scale), 2u * i, 2u) << 8u);
  return ${w}_with_signs(${w}_point(index), unit.high.y >> (8u * i));
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  return ${w}_odd_scales(${w}_block_scale(unit), 0.125, (vec2u(${w}_own_half(unit, unit.scale)) >> vec2u(8u, 12u)) & vec2u(15u));
}
