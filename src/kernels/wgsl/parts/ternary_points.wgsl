// The IQ1 formats: points of -1, 0 and 1, moved an eighth up or down. Codes count 64ths. A unit's 48 bits
// are four 11-bit indices, then four more. Snippets define `point(unit, i)`, the quarters of weights 8i to 8i + 7 as signed
// nibbles, low and then high.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
fn ${w}_unmoved(unit: ${w}_Unit, i: u32) -> u32 {
  let rest = ${w}_own_half(unit, unit.scale);
  let indices = vec4u(unit.high.x, unit.high.x >> 11u, (unit.high.x >> 22u) | (rest << 10u), rest >> 1u);
  return ${w}_table(indices[i] & 2047u);
}
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u {
  let points = vec2u(${w}_point(unit, 2u * half), ${w}_point(unit, 2u * half + 1u));
  return (points.xxyy * vec4u(16u, 1u, 16u, 1u)) & vec4u(0xf0f0f0f0u);
}
