weft_layer(array DEPENDS weft_compile)
