// 4-bit codes, scaled by the block's header.
const ${w}_ZERO = 0.0;
const ${w}_SIGNED = false;
fn ${w}_codes(unit: ${w}_Unit, half: u32) -> vec4u { return ${w}_nibbles(unit, half); }
#include parts/k_scaling
