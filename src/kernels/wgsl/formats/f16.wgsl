fn ${w}_quad(unit: ${w}_Unit, i: u32) -> vec4f {
  let words = select(unit.codes[i / 2u].xy, unit.codes[i / 2u].zw, i % 2u == 1u);
  return vec4f(unpack2x16float(words.x), unpack2x16float(words.y));
}
