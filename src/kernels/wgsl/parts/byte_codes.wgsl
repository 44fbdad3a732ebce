// Four values as bytes, in the order of the weights' codes. `peak` becomes 127.
fn byte_codes(x: vec4f, peak: f32) -> u32 {
  // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
  let rounded = fma(x, vec4f(127.0 / max(peak, 1e-30)), vec4f(12582912.0));
  let bytes = (bitcast<vec4u>(rounded) & vec4u(255u)) << vec4u(0u, 16u, 8u, 24u);
  return bytes.x | bytes.y | bytes.z | bytes.w;
}

fn byte_dot(a: vec4u, b: vec4u, start: i32) -> i32 {
  return start + dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w);
}
