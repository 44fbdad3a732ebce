// Eight 9-bit indices of points of four weights, and 32 signs. The indices' tops lie before a 4-bit scale.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
#include parts/grid_points
fn ${w}_eight(unit: ${w}_Unit, i: u32) -> vec2u {
  let tops = (vec2u(${w}_own_half(unit, unit.scale) >> (2u * i)) << vec2u(8u, 7u)) & vec2u(256u);
  let indices = ((vec2u(unit.high[i / 2u] >> (i % 2u * 16u)) >> vec2u(0u, 8u)) & vec2u(255u)) | tops;
  return ${w}_with_signs(vec2u(${w}_table(indices.x), ${w}_table(indices.y)), unit.high.z >> (8u * i));
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  return ${w}_odd_scales(${w}_block_scale(unit), 1.0, vec2u(extractBits(${w}_own_half(unit, unit.scale), 8u, 4u)));
}
