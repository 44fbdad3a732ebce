// Each half has a signed byte for a scale, times the block's f16.
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let bytes = bitcast<vec2i>(vec2u(${w}_own_half(unit, unit.scale)) << vec2u(24u, 16u)) >> vec2u(24u);
  return vec3f(vec2f(bytes) * ${w}_block_scale(unit), 0.0);
}
