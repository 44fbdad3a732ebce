// 64-bit integers, as their low and high words. The rules are those of integer.wgsl. Signed functions use unsigned ones.
#if signed
fn is_negative_i64(a: vec2u) -> bool { return i32(a.y) < 0; }
fn less_i64(a: vec2u, b: vec2u) -> bool { return select(i32(a.y) < i32(b.y), a.x < b.x, a.y == b.y); }
#else
fn is_negative_u64(a: vec2u) -> bool { return false; }
fn less_u64(a: vec2u, b: vec2u) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }
fn add_u64(a: vec2u, b: vec2u) -> vec2u { return a + b + vec2u(0u, u32(a.x + b.x < a.x)); }
fn negate_u64(a: vec2u) -> vec2u { return add_u64(~a, vec2u(1u, 0u)); }

fn whole_product(a: u32, b: u32) -> vec2u {
  let parts = vec4u(a & 0xffffu, a >> 16u, a & 0xffffu, a >> 16u) * vec4u(vec2u(b & 0xffffu), vec2u(b >> 16u));
  let middle = parts.y + (parts.x >> 16u) + (parts.z & 0xffffu);
  return vec2u(a * b, parts.w + (parts.z >> 16u) + (middle >> 16u));
}

fn multiply_u64(a: vec2u, b: vec2u) -> vec2u { return whole_product(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x); }

// The quotient and the remainder. `b` is not 0.
fn divide_u64(a: vec2u, b: vec2u) -> vec4u {
  if ((a.y | b.y) == 0u) { return vec4u(a.x / b.x, 0u, a.x % b.x, 0u); }
  var bits = vec4u(a, 0u, 0u);
  for (var i = 0; i < 64; i++) {
    let carried = (bits.w >> 31u) != 0u;
    bits = (bits << vec4u(1u)) | vec4u(0u, bits.xyz >> vec3u(31u));
    if (carried || !less_u64(bits.zw, b)) { bits = vec4u(bits.x | 1u, bits.y, add_u64(bits.zw, negate_u64(b))); }
  }
  return bits;
}

fn high_word_u64(a: vec2u) -> u32 { return a.y; }

// Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
fn threefry_u64(counter: vec2u, key: vec2u) -> vec2u {
  let keys = vec3u(key, key.x ^ key.y ^ 0x1bd11bdau);
  var x = counter + key;
  #for block 5
    #for round 4
  {
    const TURN = array(13u, 15u, 26u, 6u, 17u, 29u, 16u, 24u)[$block % 2 * 4 + $round];
    x.x += x.y;
    x.y = ((x.y << TURN) | (x.y >> (32u - TURN))) ^ x.x;
  }
    #end
  x += vec2u(keys[($block + 1) % 3], keys[($block + 2) % 3] + ${block}u + 1u);
  #end
  return x;
}
#end

fn abs_$t(a: vec2u) -> vec2u { return select(a, negate_u64(a), is_negative_$t(a)); }

fn floored_division_$t(a: vec2u, b: vec2u) -> vec4u {
  if (all(b == vec2u())) { return vec4u(); }
  let parts = divide_u64(abs_$t(a), abs_$t(b));
  let rest = select(parts.zw, negate_u64(parts.zw), is_negative_$t(a));
  if (is_negative_$t(a) == is_negative_$t(b)) { return vec4u(parts.xy, rest); }
  return select(vec4u(~parts.xy, add_u64(rest, b)), vec4u(negate_u64(parts.xy), rest), all(rest == vec2u()));
}
fn floor_divide_$t(a: vec2u, b: vec2u) -> vec2u { return floored_division_$t(a, b).xy; }
fn remainder_$t(a: vec2u, b: vec2u) -> vec2u { return floored_division_$t(a, b).zw; }

fn pow_$t(a: vec2u, b: vec2u) -> vec2u {
  var power = vec2u(1u, 0u);
  var square = a;
  for (var bits = b; any(bits != vec2u()); bits = vec2u((bits.x >> 1u) | (bits.y << 31u), bits.y >> 1u)) {
    if ((bits.x & 1u) != 0u) { power = multiply_u64(power, square); }
    square = multiply_u64(square, square);
  }
  return select(power, vec2u(), is_negative_$t(b) && any(abs_$t(a) != vec2u(1u, 0u)));
}

fn shift_left_$t(a: vec2u, b: vec2u) -> vec2u {
  if (b.y != 0u || b.x > 63u) { return vec2u(); }
  let words = select(a, vec2u(0u, a.x), b.x > 31u);
  let count = b.x % 32u;
  return vec2u(words.x << count, (words.y << count) | ((words.x >> 1u) >> (31u - count)));
}

fn shift_right_$t(a: vec2u, b: vec2u) -> vec2u {
  let fill = vec2u(0u - u32(is_negative_$t(a)));
  if (b.y != 0u || b.x > 63u) { return fill; }
  let words = select(a ^ fill, vec2u(a.y ^ fill.x, 0u), b.x > 31u);
  let count = b.x % 32u;
  return vec2u((words.x >> count) | ((words.y << 1u) << (31u - count)), words.y >> count) ^ fill;
}
