// 4-bit codes, and an f16 scale and bias.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = false;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u { return ${w}_nibbles(unit, half); }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f { return unpack2x16float(unit.scale).xxy; }
