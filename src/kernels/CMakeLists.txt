weft_layer(kernels DEPENDS weft_gpu weft_graph)
weft_embed(weft_kernels templates.inc ${CMAKE_CURRENT_SOURCE_DIR}/wgsl)
