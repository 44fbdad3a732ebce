weft_layer(base DEPENDS fmt::fmt Threads::Threads)
