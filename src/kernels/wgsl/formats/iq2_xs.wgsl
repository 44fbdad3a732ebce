// Four 9-bit indices, whose tops follow 28 signs. Each half has a 4-bit scale.
const ${w}_LEAST = 8u;
#include parts/grid_points
fn ${w}_point(unit: ${w}_Unit, i: u32) -> vec2u {
  return ${w}_woven_point(((unit.high.x >> (8u * i)) & 255u) | ((unit.high.y >> (20u + i)) & 256u));
}
fn ${w}_signs(unit: ${w}_Unit) -> u32 { return ${w}_even_signs(unit.high.y); }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let own = unit.scale >> (unit.row % 4u * 8u);
  return ${w}_odd_scales(unit, 0.125, vec2u(own, own >> 4u) & vec2u(15u));
}
