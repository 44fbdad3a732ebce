// Part of matmul_tiles: adds a unit's products, four multiplications to an instruction.
#each weights
  #for j own_quads
    #for c 4
    let ${w}_at${j}_$c = ${p}u * 3u * COLUMNS + ${c}u * (COLUMNS / 4u) + ${j}u * GRID.y + place.y;
    let ${w}_first${j}_$c = weight_quads[${w}_at${j}_$c];
    let ${w}_second${j}_$c = weight_quads[${w}_at${j}_$c + COLUMNS];
    let ${w}_scaling${j}_$c = bitcast<vec4f>(weight_quads[${w}_at${j}_$c + 2u * COLUMNS]);
    #end
  #end
#end
#for i own_rows
    {
      let at = x_place(${i}u * GRID.x + place.x, 0u);
      let first = x_quads[at];
      let second = x_quads[at + 1u];
      let code_sums = bitcast<vec2i>(x_quads[at + 2u].xy);
      let scale = bitcast<f32>(x_quads[at + 2u].z);
      let sum = bitcast<f32>(x_quads[at + 2u].w);
  #each weights
      let ${w}_starts = code_sums * -i32(${w}_ZERO);
    #for j own_quads
      #for c 4
      {
        let scaling = ${w}_scaling${j}_$c;
        #if half_scales
        var product = f32(byte_dot(${w}_first${j}_$c, first, ${w}_starts.x)) * scaling.x;
        product = fma(f32(byte_dot(${w}_second${j}_$c, second, ${w}_starts.y)), scaling.y, product);
        #else
        let first_half = byte_dot(${w}_first${j}_$c, first, ${w}_starts.x + ${w}_starts.y);
        let product = f32(byte_dot(${w}_second${j}_$c, second, first_half)) * scaling.x;
        #end
        #if half_biases
        product = fma(f32(code_sums.x), scaling.z - scaling.w, product);
        #end
        ${w}_sums${i}_$j[$c] = fma(product, scale, fma(sum, scaling.w, ${w}_sums${i}_$j[$c]));
      }
      #end
    #end
  #end
    }
#end
