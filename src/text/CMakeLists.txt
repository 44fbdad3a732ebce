find_package(ICU 70 REQUIRED COMPONENTS uc)
find_package(LibXml2 2.14 REQUIRED) # The first with HTML5's tokenizer.
find_library(SENTENCEPIECE sentencepiece REQUIRED)
find_path(SENTENCEPIECE_HEADERS sentencepiece_processor.h REQUIRED)

weft_rust_bridge(grammar)
weft_rust_bridge(text)
weft_layer(text DEPENDS weft_formats)
target_link_libraries(weft_text PUBLIC ICU::uc PRIVATE weft_grammar_bridge weft_text_bridge LibXml2::LibXml2 ${SENTENCEPIECE})
target_include_directories(weft_text SYSTEM PRIVATE ${SENTENCEPIECE_HEADERS})
