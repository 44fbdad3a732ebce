// 4-bit codes into a book of floats, times the block's largest magnitude.
fn ${w}_levels(unit: ${w}_Unit, i: u32) -> vec4f {
  let codes = (vec4u(${w}_nibbles(unit, i / 4u)[i % 4u]) >> vec4u(0u, 16u, 8u, 24u)) & vec4u(255u);
  return bitcast<vec4f>(vec4u(${w}_table(codes.x), ${w}_table(codes.y), ${w}_table(codes.z), ${w}_table(codes.w)));
}
fn ${w}_largest(unit: ${w}_Unit) -> f32 { return bitcast<f32>(unit.header.x); }
fn ${w}_quad(unit: ${w}_Unit, i: u32) -> vec4f { return ${w}_levels(unit, i) * ${w}_largest(unit); }
