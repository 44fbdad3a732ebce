weft_layer(generate DEPENDS weft_models)
