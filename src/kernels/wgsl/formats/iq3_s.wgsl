// Eight 9-bit indices of points of four weights, and 32 signs. The indices' tops lie before a 4-bit scale.
const ${w}_LEAST = 0u;
#include parts/grid_points
fn ${w}_point(unit: ${w}_Unit, i: u32) -> vec2u {
  let tops = (vec2u(${w}_own_half(unit, unit.scale)) << (vec2u(8u, 7u) - 2u * i)) & vec2u(256u);
  let indices = ((vec2u(unit.high[i / 2u]) >> (i % 2u * 16u + vec2u(0u, 8u))) & vec2u(255u)) | tops;
  return vec2u(${w}_table(indices.x), ${w}_table(indices.y));
}
fn ${w}_signs(unit: ${w}_Unit) -> u32 { return unit.high.z; }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  return ${w}_odd_scales(unit, 1.0, vec2u((${w}_own_half(unit, unit.scale) >> 8u) & 15u));
}
