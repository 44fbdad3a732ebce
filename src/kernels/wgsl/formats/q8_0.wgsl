// Signed bytes, and an f16 scale.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u { return unit.codes[half]; }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f { return vec3f(unpack2x16float(${w}_own_half(unit, unit.scale)).xx, 0.0); }
