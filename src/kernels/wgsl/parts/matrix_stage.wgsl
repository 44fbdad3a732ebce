// Part of matmul_matrices: decodes step $a of the held batch into workgroup memory.
#for i x_loads
if (X_ROWS <= ROWS || thread / X_LANES < ROWS) {
  staged[x_place + ${i}u * X_ROWS * PITCH] = bitcast<vec4h>(x_held${a}_$i.xy);
  staged[x_place + ${i}u * X_ROWS * PITCH + 1u] = bitcast<vec4h>(x_held${a}_$i.zw);
}
#end
#each weights
  #for i weight_loads
if (${w}_loads$i) {
  let at = (ROWS + ${p}u * COLUMNS + ${w}_item$i % COLUMNS) * PITCH + ${w}_item$i / COLUMNS * 8u;
    #for q 8
  staged[at + ${q}u] = ${w}_halves(${w}_held${a}_$i, ${q}u);
    #end
}
  #end
#end
