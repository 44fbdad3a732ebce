// Unevenly spaced levels, and an f16 scale.
#include parts/nibble_table
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f { return vec3f(unpack2x16float(${w}_own_half(unit, unit.scale)).xx, 0.0); }
