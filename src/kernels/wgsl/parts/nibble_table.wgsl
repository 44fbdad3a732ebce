// 4-bit codes that stand for signed bytes.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
fn ${w}_levels(nibbles: u32) -> u32 {
  let codes = (vec4u(nibbles) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u);
  return ((${w}_table(codes.w) * 256u + ${w}_table(codes.z)) * 256u + ${w}_table(codes.y)) * 256u + ${w}_table(codes.x);
}
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u {
  let words = ${w}_nibbles(unit, half);
  return vec4u(${w}_levels(words.x), ${w}_levels(words.y), ${w}_levels(words.z), ${w}_levels(words.w));
}
