// Eight 8-bit indices of points of four weights; then four times seven signs, and a 4-bit scale.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
#include parts/grid_points
fn ${w}_eight(unit: ${w}_Unit, i: u32) -> vec2u {
  let indices = (vec2u(unit.high[i / 2u] >> (i % 2u * 16u)) >> vec2u(0u, 8u)) & vec2u(255u);
  return ${w}_with_signs(vec2u(${w}_table(indices.x), ${w}_table(indices.y)), ${w}_even_signs(unit.high.z >> (7u * i)));
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  return ${w}_odd_scales(${w}_block_scale(unit), 0.25, vec2u(unit.high.z >> 28u));
}
