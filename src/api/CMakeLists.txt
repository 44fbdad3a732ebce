weft_layer(api DEPENDS weft_generate weft_text)
