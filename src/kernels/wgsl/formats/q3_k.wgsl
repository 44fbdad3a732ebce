// 3-bit codes around 4.
const ${w}_ZERO = 4.0;
const ${w}_SIGNED = false;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u {
  let high = unit.high.z >> (4u * half);
  let third = vec4u(high << 2u, high << 1u, high, high >> 1u);
  return ${w}_two_bits(unit, half) | (third & vec4u(0x04040404u));
}
#include parts/byte_scaling
