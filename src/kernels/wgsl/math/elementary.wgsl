// Elementary functions of $t, from series of about $terms terms. WGSL has none for f64, and its own for f32 are accurate
// only in part of their range, or only in absolute terms.
//
// TURNS is 1 / 2π in binary, after 64 zeros. The parts of QUARTER (π / 2) and LN2 are short, so that small multiples of
// all but the last are exact.
#if wide
const TURNS_f64 = array(
  0u, 0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u,
  0x7f9458eau, 0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u, 0x3f877ac7u, 0x2c4a69cfu,
  0xba208d7du, 0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu, 0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu,
  0xc7fe25ffu, 0xf7816603u, 0xfbcbc462u, 0xd6829b47u, 0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu,
  0x5d49eeb1u, 0xfaf97c5eu, 0xcf41ce7du, 0xe294a4bau, 0x9afed7ecu, 0x47e35742u, 0x1580cc11u, 0xbf1edaeau);
const QUARTER_f64 = vec4<f64>(1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32);
const LN2_f64 = vec2<f64>(0.6931471804855391, 7.440617110012397e-11);
#else
const TURNS_f32 = array(
  0u, 0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u,
  0x7f9458eau, 0xf7aef158u);
const QUARTER_f32 = vec4f(1.5703125, 0.0004837512969970703, 7.549533620476723e-08, 2.563344151594519e-12);
const LN2_f32 = vec2f(0.693115234375, 3.1946184945309415e-05);
#end
const PI_$t = 3.141592653589793;
const LOG2E_$t = 1.4426950408889634;

// e^r - 1, for r within ln 2 / 2.
fn small_expm1_$t(r: $t) -> $t {
  var sum = $t(0);
#for i terms
  sum = (1.0 + sum) * r * (1.0 / (${terms}.0 + 1.0 - ${i}.0));
#end
  return r + r * sum;
}

// n and e^r - 1, where x = n ln 2 + r.
fn exp_parts_$t(x: $t) -> vec2<$t> {
  let held = clamp(x, $t(-BIAS_$t), $t(BIAS_$t));
  let n = round(held * LOG2E_$t);
  return vec2(n, select(small_expm1_$t(opaque_$t(held - n * LN2_$t.x) - n * LN2_$t.y), x, is_nan_$t(x)));
}

// e^x times 2^shift.
fn shifted_exp_$t(x: $t, shift: i32) -> $t {
  let parts = exp_parts_$t(x);
  return scale_$t(1.0 + parts.y, i32(parts.x) + shift);
}
fn exp_$t(x: $t) -> $t { return shifted_exp_$t(x, 0); }

fn expm1_$t(x: $t) -> $t {
  let parts = exp_parts_$t(x);
  if (parts.x > 60.0) { return scale_$t(1.0 + parts.y, i32(parts.x)); }
  let power = scale_$t(1.0, i32(parts.x));
  return copysign_$t(parts.y * power + opaque_$t(power - 1.0), x);
}

// ln (1 + f), as 2 atanh(s), for 1 + f within a factor of √2 from 1.
fn small_log1p_$t(f: $t) -> $t {
  let s = f / (2.0 + f);
  var sum = $t(0);
#for i terms
  sum = (sum + 2.0 / (2.0 * (${terms}.0 - ${i}.0) + 1.0)) * (s * s);
#end
  return f - s * (f - sum);
}

// n and ln m, where x = m 2^n. The second has any special value.
fn log_parts_$t(x: $t) -> vec2<$t> {
  if (x == 0.0) { return vec2(0.0, -infinity_$t()); }
  if (signbit_$t(x) || !is_finite_$t(x)) { return vec2(0.0, select(x, nan_$t(), signbit_$t(x))); }
  let n = true_exponent_$t(x);
  let m = scale_$t(x, -n);
  let high = m > 1.4142135623730951;
  return vec2($t(n + i32(high)), small_log1p_$t(opaque_$t(select(m, m * 0.5, high) - 1.0)));
}

fn log_$t(x: $t) -> $t {
  let parts = log_parts_$t(x);
  return parts.x * LN2_$t.x + opaque_$t(parts.x * LN2_$t.y + parts.y);
}
fn log2_$t(x: $t) -> $t { return dot(log_parts_$t(x), vec2<$t>(1.0, LOG2E_$t)); }
fn log10_$t(x: $t) -> $t { return dot(log_parts_$t(x), vec2<$t>(0.3010299956639812, 0.4342944819032518)); }

fn log1p_$t(x: $t) -> $t {
  if (abs(x) < 0.29) { return copysign_$t(small_log1p_$t(x), x); }
  return log_$t(1.0 + x);
}

fn logaddexp_$t(a: $t, b: $t) -> $t {
  return maximum_$t(a, b) + log1p_$t(select(exp_$t(-abs(a - b)), 1.0, a == b));
}

fn pow_$t(x: $t, y: $t) -> $t {
  if (!is_nonzero_$t(y) || x == 1.0 || (x == -1.0 && is_inf_$t(y))) { return 1.0; }
  let whole = floor(y) == y;
  if (is_nan_$t(x) || is_nan_$t(y) || (x < 0.0 && is_finite_$t(x) && !whole)) { return nan_$t(); }
  let negative = signbit_$t(x) && whole && floor(y * 0.5) != y * 0.5;
  let parts = log_parts_$t(abs(x));
  let estimate = y * (parts.x + parts.y * LOG2E_$t);
  if (abs(estimate) > $t(BIAS_$t + 60)) { return with_sign_$t(select(0.0, infinity_$t(), estimate > 0.0), negative); }
  if (whole && y > 0.0 && y <= 64.0) {
    // By squaring, so that a power that can be exact is.
    var power = $t(1);
    var square = x;
    for (var bits = u32(y); bits != 0u; bits >>= 1u) {
      if ((bits & 1u) != 0u) { power *= square; }
      square *= square;
    }
    return power;
  }
  // The exponent times the top of y is exact, so its whole part costs no accuracy.
  let top = from_words_$t(words_$t(y) & vec2u(0u, 0xfffff000u));
  let n = round(top * parts.x);
  let rest = opaque_$t(top * parts.x - n) + opaque_$t(y - top) * parts.x;
  return with_sign_$t(shifted_exp_$t(rest * 0.6931471805599453 + y * parts.y, i32(n)), negative);
}

fn hypot_$t(a: $t, b: $t) -> $t {
  if (is_inf_$t(a) || is_inf_$t(b)) { return infinity_$t(); }
  let n = exponent_$t(max(abs(a), abs(b)));
  let sides = vec2(scale_$t(a, -n), scale_$t(b, -n));
  return scale_$t(sqrt(dot(sides, sides)), n);
}

fn cosh_$t(x: $t) -> $t {
  let half = shifted_exp_$t(abs(x), -1);
  return half + 0.25 / min(half, 0x1p60);
}

fn sinh_$t(x: $t) -> $t {
  if (abs(x) > 20.0) { return copysign_$t(shifted_exp_$t(abs(x), -1), x); }
  let grown = expm1_$t(abs(x));
  return copysign_$t(0.5 * (grown + grown / (grown + 1.0)), x);
}

fn tanh_$t(x: $t) -> $t {
  let grown = expm1_$t(2.0 * minimum_$t(abs(x), 20.0));
  return copysign_$t(select(grown / (grown + 2.0), 1.0, grown > 0x1p54), x);
}

fn asinh_$t(x: $t) -> $t {
  if (abs(x) > 0x1p28) { return copysign_$t(log_$t(abs(x)) + 0.6931471805599453, x); }
  return copysign_$t(log1p_$t(abs(x) + x * x / (1.0 + sqrt(1.0 + x * x))), x);
}

fn acosh_$t(x: $t) -> $t {
  if (x > 0x1p28) { return log_$t(x) + 0.6931471805599453; }
  let over = opaque_$t(x - 1.0);
  return select(log1p_$t(over + sqrt(over * (x + 1.0))), nan_$t(), x < 1.0);
}

fn atanh_$t(x: $t) -> $t {
  return select(copysign_$t(0.5 * log1p_$t(2.0 * abs(x) / opaque_$t(1.0 - abs(x))), x), nan_$t(), abs(x) > 1.0);
}

// The nearest count of quarter turns, modulo 4, and the rest of a large positive angle, in whole-number arithmetic.
fn far_quarters_$t(x: $t) -> vec2<$t> {
  let top = (words_$t(x).y & ((1u << FRACTION_$t) - 1u)) | (1u << FRACTION_$t);
  let mantissa = select(vec2u(top, 0u), vec2u(words_$t(x).x, top), bool($wide));
  // Earlier bits of TURNS only add whole turns.
  let skipped = u32(exponent_$t(x) + 64) - FRACTION_$t - 32u * $wide;
  var turns: array<u32, $turn_words>;  // A fraction, lowest word first.
  var carry = vec2u();
  for (var i = 0u; i < $turn_words; i++) {
    let at = skipped / 32u + $turn_words - 1u - i;
    let word = (TURNS_$t[at] << (skipped % 32u)) | ((TURNS_$t[at + 1u] >> 1u) >> (31u - skipped % 32u));
    let low = add_u64(whole_product(word, mantissa.x), vec2u(carry.x, 0u));
    carry = add_u64(add_u64(whole_product(word, mantissa.y), vec2u(carry.y, 0u)), vec2u(low.y, 0u));
    turns[i] = low.x;
  }
  let quarters = (turns[$turn_words - 1] + (1u << 29u)) >> 30u;
  turns[$turn_words - 1] -= quarters << 30u;
  let negative = i32(turns[$turn_words - 1]) < 0;
  var rest = $t(0);
  for (var i = 0u; i < $turn_words; i++) { rest = (rest + $t(select(turns[i], ~turns[i], negative))) * 0x1p-32; }
  return vec2($t(quarters), with_sign_$t(rest * (2.0 * PI_$t), negative));
}

fn sin_cos_$t(x: $t) -> vec2<$t> {
  if (!is_finite_$t(x)) { return vec2(nan_$t()); }
  var n = round(abs(x) * (2.0 / PI_$t));
  var r = abs(x);
#for i 4
  r = opaque_$t(r - n * QUARTER_$t[$i]);
#end
  if (n > 4000.0) {
    let far = far_quarters_$t(abs(x));
    n = far.x;
    r = far.y;
  }
  var sums = vec2<$t>(1.0);
#for i terms
  {
    const K = 2.0 * (${terms}.0 - ${i}.0);
    sums = 1.0 - sums * (r * r) * vec2<$t>(1.0 / (K * (K + 1.0)), 1.0 / (K * (K - 1.0)));
  }
#end
  let quarters = u32(n);
  let near = vec2(sums.x * r, sums.y);
  let turned = select(near, vec2(near.y, -near.x), (quarters & 1u) != 0u);
  let flipped = (quarters & 2u) != 0u;
  return select(turned, -turned, vec2(flipped != signbit_$t(x), flipped));
}
fn sin_$t(x: $t) -> $t { return sin_cos_$t(x).x; }
fn cos_$t(x: $t) -> $t { return sin_cos_$t(x).y; }

fn tan_$t(x: $t) -> $t {
  let both = sin_cos_$t(x);
  return both.x / both.y;
}

fn atan2_$t(y: $t, x: $t) -> $t {
  if (is_nan_$t(x) || is_nan_$t(y)) { return nan_$t(); }
  let high = max(abs(x), abs(y));
  let shrink = select($t(1), 0.125, high > 0x1p100);  // Division need not work near the end of the range.
  let quotient = opaque_$t(min(abs(x), abs(y)) * shrink) / opaque_$t(high * shrink);
  let ratio = select(quotient, $t(high != 0.0), abs(x) == abs(y));
  // Measured from π / 6 where that is nearer, the angle is within π / 12.
  let far = ratio > 0.2679491924311227;
  let r = select(ratio, (ratio * 1.7320508075688772 - 1.0) / (ratio + 1.7320508075688772), far);
  var sum = $t(0);
#for i terms
  sum = (1.0 / (2.0 * (${terms}.0 - ${i}.0) + 1.0) - sum) * (r * r);
#end
  let octant = select($t(0), PI_$t / 6.0, far) + opaque_$t(r - r * sum);
  let quadrant = select(octant, PI_$t / 2.0 - octant, abs(y) > abs(x));
  return copysign_$t(select(quadrant, PI_$t - quadrant, signbit_$t(x)), y);
}

// The other side of a right triangle whose hypotenuse is 1.
fn other_side_$t(x: $t) -> $t { return select(sqrt(opaque_$t(1.0 - x) * opaque_$t(1.0 + x)), nan_$t(), abs(x) > 1.0); }
fn atan_$t(x: $t) -> $t { return atan2_$t(x, 1.0); }
fn asin_$t(x: $t) -> $t { return atan2_$t(x, other_side_$t(x)); }
fn acos_$t(x: $t) -> $t { return atan2_$t(other_side_$t(x), x); }
