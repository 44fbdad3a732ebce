// NumPy's rules for integers held as $t. Dividing by 0 gives 0.
fn remainder_$t(a: $t, b: $t) -> $t {
  let rest = a - a / b * b;
  return select(rest + select($t(0), b, rest != 0 && (rest < 0) != (b < 0)), $t(0), b == 0);
}

fn floor_divide_$t(a: $t, b: $t) -> $t {
  let quotient = a / b;
  return select(quotient - $t(quotient * b != a && (a < 0) != (b < 0)), $t(0), b == 0);
}

// A negative exponent gives the whole part of the power.
fn pow_$t(a: $t, b: $t) -> $t {
  var power = $t(1);
  var square = a;
  for (var bits = u32(b); bits != 0u; bits >>= 1u) {
    if ((bits & 1u) != 0u) { power *= square; }
    square *= square;
  }
  return select(power, $t(0), b < 0 && abs(a) != 1);
}

fn join_$t(low: $t, high: u32) -> vec2u { return vec2u(u32(low), high); }

fn shift_left_$t(a: $t, b: $t) -> $t { return select(a << u32(b), $t(0), u32(b) > 31u); }
fn shift_right_$t(a: $t, b: $t) -> $t { return select(a >> u32(b), (a >> 31u) >> 1u, u32(b) > 31u); }
