// The last four bits say which points move up. Each word of the header has eight 3-bit scales, and a byte of the f16.
#include parts/ternary_points
fn ${w}_point(unit: ${w}_Unit, i: u32) -> u32 {
  return ${w}_unmoved(unit, i) + select(0u, 0x11111111u, (${w}_own_half(unit, unit.scale) & (0x1000u << i)) != 0u);
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec4f {
  let block_scale = unpack2x16float((unit.header.x >> 24u) | ((unit.header.y >> 24u) << 8u)).x;
  let own = select(unit.header.x, unit.header.y, (unit.index & 4u) != 0u) >> (unit.index % 4u * 6u);
  let scales = fma(vec2f(vec2u(own) & vec2u(7u, 56u)), vec2f(2.0, 0.25) / 64.0, vec2f(1.0 / 64.0)) * block_scale;
  return vec4f(scales, -8.0 * scales);
}
