// Eight 8-bit indices of points of four weights; then 28 signs, and a 4-bit scale.
const ${w}_LEAST = 0u;
#include parts/grid_points
fn ${w}_point(unit: ${w}_Unit, i: u32) -> vec2u {
  let indices = (vec2u(unit.high[i / 2u]) >> (i % 2u * 16u + vec2u(0u, 8u))) & vec2u(255u);
  return vec2u(${w}_table(indices.x), ${w}_table(indices.y));
}
fn ${w}_signs(unit: ${w}_Unit) -> u32 { return ${w}_even_signs(unit.high.z); }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f { return ${w}_odd_scales(unit, 0.25, vec2u(unit.high.z >> 28u)); }
