// As IQ1_S, but each point moves by itself. The header's four 16-bit fields each hold four scales and a nibble of the f16.
const ${w}_ZERO = 9.0;
const ${w}_SIGNED = false;
#include parts/grid_points
fn ${w}_eight(unit: ${w}_Unit, i: u32) -> vec2u {
  let bits = ${w}_own_half(unit, unit.scale) >> (4u * i);
  let index = extractBits(unit.high.x, 8u * i, 8u) | ((bits & 7u) << 8u);
  return ${w}_point(index) + select(0x02020202u, 0u, (bits & 8u) != 0u);
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let nibbles = (unit.header.xxyy >> vec4u(12u, 24u, 4u, 16u)) & vec4u(0xfu, 0xf0u, 0xf00u, 0xf000u);
  let block_scale = unpack2x16float(nibbles.x | nibbles.y | nibbles.z | nibbles.w).x;
  let own = select(unit.header.x, unit.header.y, (unit.index & 4u) != 0u) >> ((unit.index & 2u) * 8u + (unit.index & 1u) * 6u);
  return ${w}_odd_scales(block_scale, 0.125, vec2u(own, own >> 3u) & vec2u(7u));
}
