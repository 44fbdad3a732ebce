weft_layer(models DEPENDS weft_nn)
