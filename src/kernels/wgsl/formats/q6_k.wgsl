// 6-bit codes around 32.
const ${w}_ZERO = 32.0;
const ${w}_SIGNED = false;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u {
  let high = vec4u(unit.high[half]);
  let top = vec4u(high.xyz << vec3u(4u, 2u, 0u), high.w >> 2u);
  return ${w}_nibbles(unit, half) | (top & vec4u(0x30303030u));
}
#include parts/byte_scaling
