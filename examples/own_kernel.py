"""Runs a WGSL shader of your own on arrays."""

import weft

SOURCE = """
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read_write> steps: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= COUNT) { return; }
  for (var n = starts[id.x]; n != 1u; n = select(3u * n + 1u, n / 2u, n % 2u == 0u)) { steps[id.x]++; }
}
"""

starts = weft.arange(1, 10, dtype=weft.uint32)
collatz = weft.kernel(SOURCE, defines={"COUNT": starts.size})
(steps,) = collatz(starts, outputs=[(starts.shape, weft.uint32)], workgroups=1)
print(steps)
