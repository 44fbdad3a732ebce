// What both attention kernels share. Scores are in base 2, and keys and values are vectors of 8.
const DIM = ${dim}u;
const HEADS = ${heads}u;
const KV_HEADS = ${kv_heads}u;
const GROUP = HEADS / KV_HEADS;
const SPLITS = ${splits}u;
const HIDDEN = -1e30f;

#if byte_keys
// As array/byte_keys.h describes them.
alias Stored = vec2u;
fn key_vector(at: u32) -> Stored { return vec2u($keys[2u * at], $keys[2u * at + 1u]); }
fn value_vector(at: u32) -> Stored { return vec2u($values[2u * at], $values[2u * at + 1u]); }
fn quad_of(stored: Stored, i: u32) -> vec4f {
  let exponent = ((stored[i] & 0x01010101u) * 0x01020408u) >> 24u;
  let bytes = bitcast<vec4i>(vec4u(stored[i]) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u);
  return vec4f(bytes) * exp2(1.5 * f32(exponent) - 13.5);
}
  #if matrices
fn halves_of(stored: Stored, i: u32) -> vec4h { return vec4h(quad_of(stored, i)); }
  #end
#else
alias Stored = vec4u;
fn key_vector(at: u32) -> Stored { return $keys[at]; }
fn value_vector(at: u32) -> Stored { return $values[at]; }
fn quad_of(stored: Stored, i: u32) -> vec4f { return vec4f(unpack2x16float(stored[2u * i]), unpack2x16float(stored[2u * i + 1u])); }
  #if matrices
fn halves_of(stored: Stored, i: u32) -> vec4h { return bitcast<vec4h>(vec2u(stored[2u * i], stored[2u * i + 1u])); }
  #end
#end

fn vector_of(table: u32, position: u32, kv_head: u32) -> u32 {
  let page = u32(page_at(table * ${table_pages}u + min(position / ${page_tokens}u, ${table_pages}u - 1u)));
  return ((page * ${page_tokens}u + position % ${page_tokens}u) * KV_HEADS + kv_head) * (DIM / 8u);
}

fn first_visible(row: u32) -> u32 {
  var first = 0u;
#if !causal
  first = u32(first_key_at(row));
#end
#if window
  first = max(first, u32(max(position_at(row) - ($window - 1), 0)));
#end
  return first;
}

#if bias_reach
// What a head adds to its score for a key this far after the query.
fn bias(head: u32, distance: i32) -> f32 {
  return 1.442695041 * bias_at(head * (2u * ${bias_reach}u + 1u) + u32(clamp(distance, -$bias_reach, $bias_reach) + $bias_reach));
}

fn query_position(row: u32) -> i32 { return select(i32(row), position_at(row), $causal != 0); }

#end
fn capped(scores: vec4f) -> vec4f {
#if softcap
  return $softcap * tanh(clamp(scores / $softcap, vec4f(-10.0), vec4f(10.0)));
#else
  return scores;
#end
}

// Writes a quad of a query's result. `top` and `total` are its softmax's reference score and sum.
fn store_quad(query: u32, split: u32, quad: u32, sums: vec4f, top: f32, total: f32) {
  let result = sums / max(total, 1e-30);
#if split_output
  let first = (query * SPLITS + split) * (DIM / 4u + 1u);
  $output[first + quad] = result;
  if (quad == 0u) { $output[first + DIM / 4u] = vec4f(select(HIDDEN, top + log2(total), total > 0.0)); }
#else
  #if half_result
  $output[query * (DIM / 4u) + quad] = vec2u(pack2x16float(result.xy), pack2x16float(result.zw));
  #else
  $output[query * (DIM / 4u) + quad] = result;
  #end
#end
}
