// The IQ1 formats: points of -1, 0 and 1, moved an eighth up or down. Codes count 64ths. A unit's 48 bits start with
// four indices of INDEX_BITS, to which the snippet's `index_top(unit)` is added. The table's second half has the points
// that move down. A point is the high nibbles of eight codes, whose low nibble is 8.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
fn ${w}_point(unit: ${w}_Unit, i: u32) -> u32 {
  const BITS = ${w}_INDEX_BITS;
  let rest = ${w}_own_half(unit, unit.scale);
  // In bytes, since an address then takes one shift and not two.
  let across = (unit.high.x >> (2u * BITS - 2u)) | (rest << (34u - 2u * BITS));
  let offsets = vec4u(unit.high.x << 2u, unit.high.x >> (BITS - 2u), across, (rest << 2u) >> (3u * BITS - 32u));
  return ${w}_table(((offsets[i] & ((4u << BITS) - 4u)) | (${w}_index_top(unit) << 2u)) >> 2u);
}
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u {
  let points = vec2u(${w}_point(unit, 2u * half), ${w}_point(unit, 2u * half + 1u));
  // With one of its two constants in a register, a mask and merge is one instruction.
  return ((points.xxyy * vec4u(16u, 1u, 16u, 1u)) & vec4u(0xf0f0f0f0u)) | vec4u(0x08080808u + parameters.zero);
}
