fn ${w}_quad(unit: ${w}_Unit, i: u32) -> vec4f { return bitcast<vec4f>(unit.codes[i]); }
