// The exact functions of $t. A shader may assume that there is no NaN or infinity, so both are handled by their bits.
// `words` are the low and high words of an f64, or 0 and the word of an f32.
#if wide
const FRACTION_f64 = 20u;  // Bits of it in the high word.
const BIAS_f64 = 1023;

// An f32 that rounds to 16 bits as x itself would.
fn round_to_odd(x: f64) -> f32 {
  let near = bitcast<u32>(f32(x)) | parameters.zero;
  let back = f64(bitcast<f32>(near));
  return bitcast<f32>(select((near - u32(abs(back) > abs(x))) | 1u, near, back == x || is_nan_f64(x)));
}
#else
const FRACTION_f32 = 23u;
const BIAS_f32 = 127;
fn words_f32(x: f32) -> vec2u { return vec2u(0u, bitcast<u32>(x)); }
fn from_words_f32(words: vec2u) -> f32 { return bitcast<f32>(words.y); }

fn bits_f32(x: f32) -> u32 { return bitcast<u32>(x); }
fn pack_halves_f32(low: f32, high: f32) -> u32 { return pack2x16float(vec2(low, high)); }

// The largest, with its place in its two lowest bits. It is not finite unless all four are.
fn best_of_four_f32(a: f32, b: f32, c: f32, d: f32) -> f32 {
  let bits = (bitcast<vec4u>(vec4f(a, b, c, d)) & vec4u(~3u)) | vec4u(0u, 1u, 2u, 3u);
  let x = bitcast<vec4f>(bits);
  let best = bitcast<u32>(max(max(x.x, x.y), max(x.z, x.w)));
  return bitcast<f32>(select(best, INFINITE_f32, any((bits & vec4u(INFINITE_f32)) == vec4u(INFINITE_f32))));
}

// The largest, rounded, with the sum of the others' exponentials over its own in the ten lowest bits, in steps of
// 1 / 341. It is not finite unless all four are.
fn weigh_four_f32(a: f32, b: f32, c: f32, d: f32) -> f32 {
  let x = vec4f(a, b, c, d);
  let best = max(max(a, b), max(c, d));
  let others = dot(exp(max(x - best, vec4f(-100.0))), vec4f(341.0)) - 340.5;
  let word = ((bitcast<u32>(best) + 512u) & ~1023u) | min(u32(others), 1023u);
  return bitcast<f32>(select(word, INFINITE_f32, any((bitcast<vec4u>(x) & vec4u(INFINITE_f32)) == vec4u(INFINITE_f32))));
}

fn round_to_bf16(x: f32) -> f32 {
  let bits = bitcast<u32>(x);
  return bitcast<f32>(select(bits + 0x7fffu + ((bits >> 16u) & 1u), 0x7fc00000u, is_nan_f32(x)) & 0xffff0000u);
}
#end
const INFINITE_$t = u32(2 * BIAS_$t + 1) << FRACTION_$t;

// The high word without its sign. Its last bit is set for any in the low word.
fn magnitude_$t(x: $t) -> u32 { return (words_$t(x).y & 0x7fffffffu) | u32(words_$t(x).x != 0u); }
fn is_nan_$t(x: $t) -> bool { return magnitude_$t(x) > INFINITE_$t; }
fn is_inf_$t(x: $t) -> bool { return magnitude_$t(x) == INFINITE_$t; }
fn is_finite_$t(x: $t) -> bool { return magnitude_$t(x) < INFINITE_$t; }
fn is_nonzero_$t(x: $t) -> bool { return magnitude_$t(x) != 0u; }
fn signbit_$t(x: $t) -> bool { return i32(words_$t(x).y) < 0; }
fn infinity_$t() -> $t { return from_words_$t(vec2u(0u, INFINITE_$t | parameters.zero)); }
fn nan_$t() -> $t { return from_words_$t(vec2u(0u, 0x7fffe000u | parameters.zero)); }

// Keeps the compiler from regrouping arithmetic across it.
fn opaque_$t(x: $t) -> $t { return from_words_$t(words_$t(x) | vec2u(0u, parameters.zero)); }

fn with_sign_$t(x: $t, negative: bool) -> $t {
  return from_words_$t(vec2u(words_$t(x).x, (words_$t(x).y & 0x7fffffffu) | (u32(negative) << 31u)));
}
fn copysign_$t(x: $t, y: $t) -> $t { return with_sign_$t(x, signbit_$t(y)); }
fn maximum_$t(a: $t, b: $t) -> $t { return select(b, a, (is_nan_$t(a) | (a > b)) & !is_nan_$t(b)); }
fn minimum_$t(a: $t, b: $t) -> $t { return select(b, a, (is_nan_$t(a) | (a < b)) & !is_nan_$t(b)); }

fn exponent_$t(x: $t) -> i32 { return i32(magnitude_$t(x) >> FRACTION_$t) - BIAS_$t; }
fn two_to_$t(n: i32) -> $t { return from_words_$t(vec2u(0u, u32(n + BIAS_$t) << FRACTION_$t)); }

// x times 2 to the n.
fn scale_$t(x: $t, n: i32) -> $t {
  let held = clamp(n, 2 - 2 * BIAS_$t, 2 * BIAS_$t);
  return opaque_$t(x * two_to_$t(held / 2)) * two_to_$t(held - held / 2);
}

// The exponent, of a subnormal x too.
fn true_exponent_$t(x: $t) -> i32 { return select(exponent_$t(x), exponent_$t(x * 0x1p60) - 60, exponent_$t(x) == -BIAS_$t); }

// Unsigned integers in the order of the floats, with NaN last.
fn key_words_$t(x: $t) -> vec2u {
  return select(words_$t(x) ^ select(vec2u(0u, 1u << 31u), ~vec2u(), signbit_$t(x)), ~vec2u(), is_nan_$t(x));
}
fn from_key_words_$t(key: vec2u) -> $t { return from_words_$t(key ^ select(~vec2u(), vec2u(0u, 1u << 31u), i32(key.y) < 0)); }
// The first argument of from_key only gives its type. order_key makes the two zeros equal.
#if wide
fn to_key_f64(x: f64) -> vec2u { return key_words_f64(x); }
fn order_key_f64(x: f64) -> vec2u { return select(vec2u(0u, 1u << 31u), to_key_f64(x), is_nonzero_f64(x)); }
fn from_key_f64(kind: f64, key: vec2u) -> f64 { return from_key_words_f64(key); }
#else
fn to_key_f32(x: f32) -> u32 { return key_words_f32(x).y; }
fn order_key_f32(x: f32) -> u32 { return select(1u << 31u, to_key_f32(x), is_nonzero_f32(x)); }
fn from_key_f32(kind: f32, key: u32) -> f32 { return from_key_words_f32(vec2u(0u, key)); }
#end

fn nextafter_$t(x: $t, toward: $t) -> $t {
  if (is_nan_$t(x) || is_nan_$t(toward)) { return nan_$t(); }
  let a = key_words_$t(x);
  let b = key_words_$t(toward);
  if (all(a == b) || !(is_nonzero_$t(x) || is_nonzero_$t(toward))) { return toward; }
  let up = select(a.y < b.y, a.x < b.x, a.y == b.y);
  // A zero leaves from the side of its goal. The low word of an f32's key is at its end, and so always carries.
  let key = key_words_$t(select(with_sign_$t(x, !up), x, is_nonzero_$t(x)));
  let low = select(select(0u, ~0u, up), key.x, bool($wide));
  return from_key_words_$t(select(vec2u(low - 1u, key.y - u32(low == 0u)), vec2u(low + 1u, key.y + u32(low == ~0u)), up));
}

#if !wide
// The next f32 shows whether the magnitude of a 16-bit float goes up a step or down.
fn step_toward_f32(x: f32, next: f32) -> u32 { return u32(sign(i32(magnitude_f32(next)) - i32(magnitude_f32(x)))); }

fn next_f16_f32(x: f32, toward: f32) -> f32 {
  let next = nextafter_f32(x, toward);
  let half = (pack_halves_f32(x, 0.0) & 0x7fffu) + step_toward_f32(x, next);
  return select(copysign_f32(unpack2x16float(half).x, next), next, is_nan_f32(next));
}

fn next_bf16_f32(x: f32, toward: f32) -> f32 {
  let next = nextafter_f32(x, toward);
  return select(copysign_f32(bitcast<f32>(magnitude_f32(x) + (step_toward_f32(x, next) << 16u)), next), next, is_nan_f32(next));
}
#end

// Each subtraction is exact, as in long division.
fn fmod_$t(a: $t, b: $t) -> $t {
  if (!is_finite_$t(a) || is_nan_$t(b) || b == 0.0) { return nan_$t(); }
  var rest = abs(a);
  for (var step = 0; step < 3 * BIAS_$t && rest >= abs(b); step++) {
    let shift = true_exponent_$t(rest) - true_exponent_$t(b);
    let part = scale_$t(scale_$t(abs(b), shift / 2), shift - shift / 2);
    rest -= select(part, part * 0.5, part > rest);
  }
  return copysign_$t(rest, a);
}

fn remainder_$t(a: $t, b: $t) -> $t {
  // Beside a tiny divisor both are scaled up, since a device may flush a subnormal on the way.
  var pair = vec2(a, b);
  let tiny = exponent_$t(b) < 60 - BIAS_$t;
  if (tiny) { pair = vec2(fmod_$t(a, b * 0x1p60), b) * 0x1p60; }
  let rest = fmod_$t(pair.x, pair.y);
  let floored = select(rest, rest + pair.y, is_nonzero_$t(rest) && signbit_$t(rest) != signbit_$t(b));
  return copysign_$t(select(floored, floored * 0x1p-60, tiny), b);
}

fn floor_divide_$t(a: $t, b: $t) -> $t {
  if (b == 0.0) { return a / b; }
  let rest = fmod_$t(a, b);
  let quotient = round(opaque_$t(a - rest) / b) - $t(is_nonzero_$t(rest) && signbit_$t(rest) != signbit_$t(b));
  return with_sign_$t(quotient, signbit_$t(a) != signbit_$t(b));
}

// Conversions to integers hold the value within the range, and turn NaN into 0.
fn u32_from_$t(x: $t) -> u32 { return select(select(u32(max(x, 0.0)), ~0u, x >= 0x1p32), 0u, is_nan_$t(x)); }
fn i32_from_$t(x: $t) -> i32 { return select(select(i32(x), 0x7fffffff, x >= 0x1p31), 0, is_nan_$t(x)); }

fn u64_from_$t(x: $t) -> vec2u {
  let high = floor(x * 0x1p-32);
  if (is_nan_$t(x) || x < 1.0) { return vec2u(); }
  return select(vec2u(u32_from_$t(x - high * 0x1p32), u32_from_$t(high)), ~vec2u(), x >= 0x1p64);
}

fn i64_from_$t(x: $t) -> vec2u {
  let size = u64_from_$t(abs(x));
  if (i32(size.y) < 0) { return select(vec2u(~0u, 0x7fffffffu), vec2u(0u, 1u << 31u), signbit_$t(x)); }
  return select(size, vec2u(0u - size.x, ~size.y + u32(size.x == 0u)), signbit_$t(x));
}

fn ${t}_from_u64(a: vec2u) -> $t {
#if wide
  return f64(a.y) * 0x1p32 + f64(a.x);
#else
  if (a.y == 0u) { return f32(a.x); }
  // The top 32 bits, the last of which stands for all the rest, round as the whole does.
  let zeros = countLeadingZeros(a.y);
  let top = (a.y << zeros) | ((a.x >> 1u) >> (31u - zeros)) | u32((a.x << zeros) != 0u);
  return f32(top) * two_to_f32(32 - i32(zeros));
#end
}

fn ${t}_from_i64(a: vec2u) -> $t {
  let negative = i32(a.y) < 0;
  return with_sign_$t(${t}_from_u64(select(a, vec2u(0u - a.x, ~a.y + u32(a.x == 0u)), negative)), negative);
}
