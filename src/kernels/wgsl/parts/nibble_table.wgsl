// 4-bit codes that stand for signed bytes. One look-up gives the levels of a byte's two nibbles, one for each half.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = true;
fn ${w}_levels(word: u32, half: u32) -> u32 {
  let first = ${w}_table(word & 255u) | (${w}_table((word >> 8u) & 255u) << 8u);
  let second = ${w}_table((word >> 16u) & 255u) | (${w}_table(word >> 24u) << 8u);
  return select((first & 0xffffu) | (second << 16u), (first >> 16u) | (second & 0xffff0000u), half == 1u);
}
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u {
  let words = unit.codes[0];
  return vec4u(${w}_levels(words.x, half), ${w}_levels(words.y, half), ${w}_levels(words.z, half), ${w}_levels(words.w, half));
}
