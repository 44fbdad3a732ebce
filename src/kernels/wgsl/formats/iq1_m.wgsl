// Each word of the header has eight 3-bit scales, and a byte of the f16.
const ${w}_INDEX_BITS = 12u;
#include parts/ternary_points
fn ${w}_index_top(unit: ${w}_Unit) -> u32 { return 0u; }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let step = unpack2x16float((unit.header.x >> 24u) | ((unit.header.y >> 24u) << 8u)).x / 64.0;
  let own = select(unit.header.x, unit.header.y, (unit.index & 4u) != 0u) >> (unit.index % 4u * 6u);
  return vec3f(fma(vec2f(vec2u(own) & vec2u(7u, 56u)), step * vec2f(2.0, 0.25), vec2f(step)), 0.0);
}
