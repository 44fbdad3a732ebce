weft_rust_bridge(gpu)
weft_layer(gpu DEPENDS weft_base)
target_link_libraries(weft_gpu PRIVATE weft_gpu_bridge)
