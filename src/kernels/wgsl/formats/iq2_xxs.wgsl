// Four 8-bit indices; then 28 signs, and a 4-bit scale.
const ${w}_LEAST = 8u;
#include parts/grid_points
fn ${w}_point(unit: ${w}_Unit, i: u32) -> vec2u { return ${w}_woven_point((unit.high.x >> (8u * i)) & 255u); }
fn ${w}_signs(unit: ${w}_Unit) -> u32 { return ${w}_even_signs(unit.high.y); }
fn ${w}_scaling(unit: ${w}_Unit) -> vec3f { return ${w}_odd_scales(unit, 0.125, vec2u(unit.high.y >> 28u)); }
