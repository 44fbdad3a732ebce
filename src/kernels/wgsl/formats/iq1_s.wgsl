// The last four bits are a 3-bit scale, and whether the whole unit moves down.
const ${w}_INDEX_BITS = 11u;
const ${w}_LOW = 0u;
#include parts/ternary_points
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let bits = ${w}_own_half(unit, unit.scale);
  let scale = fma(f32((bits >> 12u) & 7u), 2.0 / 64.0, 1.0 / 64.0) * ${w}_block_scale(unit);
  return vec3f(scale, scale, scale * select(8.0, -8.0, (bits & 0x8000u) != 0u));
}
