weft_layer(graph DEPENDS weft_base)
