// The IQ2 and IQ3 formats. Their snippets define `point(unit, i)`, the magnitudes of weights 8i to 8i + 7 less LEAST,
// and `signs(unit)`, whose bits i and i + 4 of each byte go with those two words (spread_signs in packing.cpp).
const ${w}_ZERO = 64.0 - f32(${w}_LEAST);
const ${w}_SIGNED = false;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u {
  let ones = (vec4u(${w}_signs(unit)) >> (2u * half + vec4u(0u, 4u, 1u, 5u))) & vec4u(0x01010101u);
  let points = vec4u(${w}_point(unit, 2u * half), ${w}_point(unit, 2u * half + 1u));
  return (points ^ (ones * 63u + 0x40404040u)) - ones * (63u + 2u * ${w}_LEAST);
}

// IQ2's magnitudes less 8 are 0, 17 and 35, whose bits leave room for a second word.
fn ${w}_woven_point(index: u32) -> vec2u { return (vec2u(${w}_table(index)) >> vec2u(0u, 2u)) & vec2u(0x33333333u); }

// Replaces the top nibble with each point's eighth sign, which makes its count of negative weights even.
fn ${w}_even_signs(signs: u32) -> u32 {
  var parity = signs ^ (signs << 16u);
  parity ^= parity << 8u;
  parity ^= parity << 4u;
  return signs ^ (parity & 0xf0000000u);
}

// Each half's scale is an odd multiple of a step, which is this fraction of the block's f16.
fn ${w}_odd_scales(unit: ${w}_Unit, fraction: f32, halves: vec2u) -> vec3f {
  let step = ${w}_block_scale(unit) * fraction;
  return vec3f(fma(vec2f(halves), vec2f(2.0 * step), vec2f(step)), 0.0);
}
