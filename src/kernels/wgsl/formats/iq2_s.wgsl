// Four 10-bit indices and 32 signs. The indices' tops lie before the halves' 4-bit scales.
const ${w}_LEAST = 8u;
#include parts/grid_points
fn ${w}_point(unit: ${w}_Unit, i: u32) -> vec2u {
  return ${w}_woven_point(((unit.high.x >> (8u * i)) & 255u) | ((${w}_own_half(unit, unit.scale) << (8u - 2u * i)) & 0x300u));
}
fn ${w}_signs(unit: ${w}_Unit) -> u32 { return unit.high.y; }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  return ${w}_odd_scales(unit, 0.125, (vec2u(${w}_own_half(unit, unit.scale)) >> vec2u(8u, 12u)) & vec2u(15u));
}
