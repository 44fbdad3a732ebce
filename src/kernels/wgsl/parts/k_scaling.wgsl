// The header holds two f16 factors, then each unit's 6-bit scale and minimum (read_k_header in packing.cpp).
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f {
  let byte = select(unit.header.z, unit.header.w, (unit.index & 4u) != 0u) >> (unit.index % 4u * 8u);
  let top = (unit.header.y >> (unit.index % 8u * 4u)) & 15u;
  let scaled = unpack2x16float(unit.header.x) * vec2f(f32(byte & 63u), f32(((byte >> 6u) & 3u) + top * 4u));
  return vec3f(scaled.xx, -scaled.y);
}
