// IQ4_NL's levels. The header holds an f16 factor, the top 2 bits of each unit's scale, and then their low 4 bits.
#include parts/nibble_table
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let own = unit.index % 8u;
  let scale = ((unit.header.y >> (4u * own)) & 15u) | (((unit.header.x >> (16u + 2u * own)) & 3u) << 4u);
  return vec3f(unpack2x16float(unit.header.x).xx * (f32(scale) - 32.0), 0.0);
}
