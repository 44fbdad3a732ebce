// 11-bit indices of points of -1, 0 and 1, all moved an eighth up or down. Codes count eighths.
const ${w}_ZERO = 9.0;
const ${w}_SIGNED = false;
#include parts/grid_points
fn ${w}_eight(unit: ${w}_Unit, i: u32) -> vec2u {
  let bits = ${w}_own_half(unit, unit.scale);
  let index = extractBits(unit.high.x, 8u * i, 8u) | (extractBits(bits, 3u * i, 3u) << 8u);
  return ${w}_point(index) + select(0x02020202u, 0u, (bits & 0x8000u) != 0u);
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  return ${w}_odd_scales(${w}_block_scale(unit), 0.125, vec2u(extractBits(${w}_own_half(unit, unit.scale), 12u, 3u)));
}
