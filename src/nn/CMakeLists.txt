weft_layer(nn DEPENDS weft_array weft_formats)
