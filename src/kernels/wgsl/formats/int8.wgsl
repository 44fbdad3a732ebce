// 256 even steps from the block's lowest weight to its highest, both f16.
const ${w}_ZERO = -128.0;
const ${w}_SIGNED = true;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u { return unit.codes[half]; }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let ends = unpack2x16float(unit.header.x);
  return vec3f(vec2f((ends.y - ends.x) / 255.0), ends.x);
}
