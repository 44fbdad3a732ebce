// 2-bit codes. Each half has a 4-bit scale and minimum, times the block's two f16 factors.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = false;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u { return ${w}_two_bits(unit, half); }
fn ${w}_scaling(unit: ${w}_Unit) -> vec4f {
  let nibbles = (vec4u(${w}_own_half(unit, unit.scale)) >> vec4u(0u, 8u, 4u, 12u)) & vec4u(15u);
  let factors = unpack2x16float(unit.header.x);
  return vec4f(nibbles) * vec4f(factors.xx, -factors.yy);
}
