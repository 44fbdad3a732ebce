// 5-bit codes around 16, and an f16 scale.
const ${w}_ZERO = 16.0;
const ${w}_SIGNED = false;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u { return ${w}_five_bits(unit, half); }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f { return vec3f(unpack2x16float(${w}_own_half(unit, unit.scale)).xx, 0.0); }
