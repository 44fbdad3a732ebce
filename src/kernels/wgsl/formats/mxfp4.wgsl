// E2M1 floats, doubled to make them whole, and a byte with the scale's exponent.
#include parts/nibble_table
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let exponent = (unit.scale >> (unit.row % 4u * 8u)) & 255u;
  return vec3f(vec2f(0.5 * bitcast<f32>(exponent << 23u)), 0.0);
}
