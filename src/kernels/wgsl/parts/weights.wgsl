// Reads the packed matrix bound as $packed (kernels/packing.h). Fetching a unit is apart from decoding it, so that kernels
// can keep loads in flight. Every format comes out with:
//   quad(unit, i)    weights 4i to 4i + 3, as f32
//   halves(unit, i)  the same as f16, in kernels that use matrices
// The snippet of a format with integer codes defines only the parts of `weight = (code - ZERO) * scale + bias`:
//   codes(unit, half)  16 codes, a byte each; SIGNED says how to read them
//   scaling(unit)      the first half's scale, the second half's, and the bias; with `half_biases`, a bias for each.
//                      The two scales differ only with `half_scales`

struct ${w}_Unit {
#if code_vectors
  codes: array<vec4u, $code_vectors>,
#end
  high: vec3u, scale: u32, header: vec4u, row: u32, index: u32,
}

// Word i of a row's entry in a plane. Its place in the vector seldom depends on `index`, so addresses are cheap to step.
fn ${w}_word(start: u32, entry_bytes: u32, index: u32, row: u32, i: u32) -> u32 {
  let byte = row % 8u * entry_bytes + i * 4u + select(0u, index % 2u * 8u, entry_bytes == 1u);
  return $packed[start + byte / 16u + select(index * (entry_bytes / 2u), index / 2u, entry_bytes == 1u)][byte / 4u % 4u];
}

#if table_vectors
  #include parts/code_table
#end

fn ${w}_fetch(row: u32, wanted: u32) -> ${w}_Unit {
#if fewer_units
  let index = min(wanted, ${fewer_units}u - 1u);  // The kernel is deeper than this matrix, and x is zero there.
#else
  let index = wanted;
#end
  let tile = ${table_vectors}u + row / 8u * ${tile_vectors}u;
  let block = index / ${block_units}u;
  var unit: ${w}_Unit;
  unit.row = row;
  unit.index = index;
#for i code_vectors
  unit.codes[$i] = $packed[tile + (index * ${code_vectors}u + ${i}u) * 8u + row % 8u];
#end
#for i high_words
  unit.high[$i] = ${w}_word(tile + ${high_start}u, ${high_words}u * 4u, index, row, ${i}u);
#end
#if scale_bytes
  unit.scale = ${w}_word(tile + ${scale_start}u, ${scale_bytes}u, index, row, 0u);
#end
#if wide_header
  unit.header = $packed[tile + ${header_start}u + block * 8u + row % 8u];
#else
  #for i header_words
  unit.header[$i] = ${w}_word(tile + ${header_start}u, ${header_bytes}u, block, row, ${i}u);
  #end
#end
  return unit;
}

#if code_vectors
fn ${w}_nibbles(unit: ${w}_Unit, half: u32) -> vec4u { return (unit.codes[0] >> vec4u(4u * half)) & vec4u(0x0f0f0f0fu); }
#end

#if quantized
// Two rows' 16-bit entries share a word.
fn ${w}_own_half(unit: ${w}_Unit, word: u32) -> u32 { return word >> (unit.row % 2u * 16u); }

fn ${w}_block_scale(unit: ${w}_Unit) -> f32 { return unpack2x16float(${w}_own_half(unit, unit.header.x)).x; }

  #if code_vectors
fn ${w}_five_bits(unit: ${w}_Unit, half: u32) -> vec4u {
  let high = vec4u(unit.high.x);
  let fifth = select(high << vec4u(4u, 3u, 2u, 1u), high >> vec4u(0u, 1u, 2u, 3u), half == 1u);
  return ${w}_nibbles(unit, half) | (fifth & vec4u(0x10101010u));
}
  #else
fn ${w}_two_bits(unit: ${w}_Unit, half: u32) -> vec4u { return (vec4u(unit.high[half]) >> vec4u(0u, 2u, 4u, 6u)) & vec4u(0x03030303u); }
  #end
#end

#include formats/$format

#if quantized
// Four codes as the f16 numbers 1024 + code, which takes no conversion.
fn ${w}_biased(unit: ${w}_Unit, i: u32) -> vec2u {
  let word = ${w}_codes(unit, i / 4u)[i % 4u] ^ select(0u, 0x80808080u, ${w}_SIGNED);
  // With one of its two constants in a register, a mask and merge is one instruction.
  return (vec2u(word, word >> 8u) & vec2u(0x00ff00ffu)) | vec2u(0x64006400u + parameters.zero);
}
const ${w}_BIAS = 1024.0 + ${w}_ZERO + select(0.0, 128.0, ${w}_SIGNED);

// The scale and the bias of a half.
fn ${w}_line(unit: ${w}_Unit, half: u32) -> vec2f {
  let scaling = ${w}_scaling(unit);
  return vec2f(scaling[half], scaling[2u + half * ${half_biases}u]);
}

fn ${w}_quad(unit: ${w}_Unit, i: u32) -> vec4f {
  let biased = ${w}_biased(unit, i);
  let line = ${w}_line(unit, i / 4u);
  let codes = vec4f(unpack2x16float(biased.x), unpack2x16float(biased.y)) - ${w}_BIAS;
  return codes * line.x + line.y;
}
#end

#if matrices
fn ${w}_halves(unit: ${w}_Unit, i: u32) -> vec4h {
  #if quantized
  let line = vec2h(${w}_line(unit, i / 4u));
  return fma(bitcast<vec4h>(${w}_biased(unit, i)) - f16(${w}_BIAS), line.xxxx, line.yyyy);
  #else
  return vec4h(${w}_quad(unit, i));
  #end
}
#end
