// The top half of an f32.
fn ${w}_quad(unit: ${w}_Unit, i: u32) -> vec4f {
  let words = select(unit.codes[i / 2u].xy, unit.codes[i / 2u].zw, i % 2u == 1u);
  return bitcast<vec4f>(vec4u(words.x << 16u, words.x & 0xffff0000u, words.y << 16u, words.y & 0xffff0000u));
}
