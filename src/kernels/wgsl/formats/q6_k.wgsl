// 6-bit codes around 32. Each half has a signed byte for a scale, times the block's f16.
const ${w}_ZERO = 32.0;
const ${w}_SIGNED = false;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u {
  let high = vec4u(unit.high[half]);
  let top = vec4u(high.xyz << vec3u(4u, 2u, 0u), high.w >> 2u);
  return ${w}_nibbles(unit, half) | (top & vec4u(0x30303030u));
}
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let bytes = bitcast<vec2i>(vec2u(${w}_own_half(unit, unit.scale)) << vec2u(24u, 16u)) >> vec2u(24u);
  return vec3f(vec2f(bytes) * unpack2x16float(${w}_own_half(unit, unit.header.x)).x, 0.0);
}
