// The IQ1 to IQ3 formats. Their snippets define `eight(unit, i)`, the codes of weights 8i to 8i + 7.
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u { return vec4u(${w}_eight(unit, 2u * half), ${w}_eight(unit, 2u * half + 1u)); }

fn ${w}_point(index: u32) -> vec2u { return vec2u(${w}_table(2u * index), ${w}_table(2u * index + 1u)); }

// Negates the magnitudes whose bits are set in the low byte of `signs`. None is zero, so no carry leaves a byte.
fn ${w}_with_signs(magnitudes: vec2u, signs: u32) -> vec2u {
  let ones = ((vec2u(signs, signs >> 4u) & vec2u(15u)) * 0x00208041u) & vec2u(0x01010101u);
  return (magnitudes ^ (ones * 255u)) + ones;
}

// Seven signs, and an eighth that makes the count of negative weights even.
fn ${w}_even_signs(bits: u32) -> u32 { return (bits & 127u) | (countOneBits(bits & 127u) << 7u); }

// Each half's scale is an odd multiple of a step, which is this fraction of the block's f16.
fn ${w}_odd_scales(block_scale: f32, fraction: f32, halves: vec2u) -> vec3f {
  return vec3f(vec2f(2u * halves + 1u) * (block_scale * fraction), 0.0);
}
