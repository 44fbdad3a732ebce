// What every kernel shares. The template named $template defines `run(group)`.
#if doubles
enable wgpu_f64;
#end
#if matrices
enable f16;
enable wgpu_cooperative_matrix;
// A matrix belongs to a subgroup, so branches that differ between subgroups are sound.
diagnostic(off, derivative_uniformity);
#end
#if subgroup_min
// Tint cannot tell that a branch on `thread` keeps a subgroup together.
diagnostic(off, subgroup_uniformity);
#end

// `size` is the kernel's count of rows, so that one pipeline serves many. The constants are the graph's.
struct Parameters { size: u32, workgroups: u32, zero: u32, unused: u32, a: vec4u, b: vec4u, c: vec4u }
#if immediates
var<immediate> parameters: Parameters;
#else
@group(0) @binding($binding_count) var<uniform> parameters: Parameters;
#end
$bindings

const THREADS = ${threads}u;
const LOWEST = -3.4028234e38f;
var<private> thread: u32;
#if subgroup_min
var<private> subgroup: u32;
var<private> subgroup_lane: u32;
var<private> subgroup_size: u32;
#end

#if doubles
fn words_f64(x: f64) -> vec2u { return vec2u(u32(bitcast<u64>(x)), u32(bitcast<u64>(x) >> 32u)); }
fn from_words_f64(words: vec2u) -> f64 { return bitcast<f64>(u64(words.x) | (u64(words.y) << 32u)); }
#end
#each math
  #include math/$library
#end
#each decoded
  #include parts/weights
#end
$functions
#include $template

@compute @workgroup_size(THREADS)
fn main(
  @builtin(workgroup_id) id: vec3u,
#if subgroup_min
  @builtin(subgroup_id) own_subgroup: u32,
  @builtin(subgroup_invocation_id) own_lane: u32,
  @builtin(subgroup_size) own_size: u32,
#else
  @builtin(local_invocation_index) own_index: u32,
#end
) {
#if subgroup_min
  subgroup = own_subgroup;
  subgroup_lane = own_lane;
  subgroup_size = own_size;
  // The local index need not follow the subgroups.
  thread = own_subgroup * own_size + own_lane;
#else
  thread = own_index;
#end
#if folded_grid
  let group = id.y * ${grid_width}u + id.x;
  if (group < parameters.workgroups) { run(group); }
#else
  run(id.x);
#end
}
