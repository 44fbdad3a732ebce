// Part of matmul_matrices: starts the loads of a batch of steps. Spare threads load too: a branch would wait for them.
#for a batch
  #each weights
    #for i weight_loads
${w}_fetched${a}_$i = ${w}_fetch(${w}_column$i, (batch * ${batch}u + ${a}u) * (DEPTH / 32u) + ${w}_item$i % WEIGHT_UNITS / COLUMNS);
    #end
  #end
  #for i x_loads
x_fetched${a}_$i = fetch_x(first_row, ${i}u, batch * ${batch}u + ${a}u);
  #end
#end
