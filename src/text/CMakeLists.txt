weft_rust_bridge(text)
weft_layer(text DEPENDS weft_formats)
target_link_libraries(weft_text PRIVATE weft_text_bridge)
