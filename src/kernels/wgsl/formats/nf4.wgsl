// 4-bit codes into a book of floats, times the block's largest magnitude.
fn ${w}_quad(unit: ${w}_Unit, i: u32) -> vec4f {
  let codes = (vec4u(unit.codes[0][i % 4u] >> (i / 4u * 4u)) >> vec4u(0u, 16u, 8u, 24u)) & vec4u(15u);
  let levels = vec4u(${w}_table(codes.x), ${w}_table(codes.y), ${w}_table(codes.z), ${w}_table(codes.w));
  return bitcast<vec4f>(levels) * bitcast<f32>(unit.header.x);
}
