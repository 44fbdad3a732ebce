weft_layer(compile DEPENDS weft_kernels)
