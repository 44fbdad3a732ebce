find_package(OpenSSL REQUIRED COMPONENTS Crypto)
# Only the header: its CMake target would switch on TLS and compression, which a proxy does better.
find_path(HTTPLIB_HEADERS httplib.h REQUIRED)

weft_layer(server DEPENDS weft_api)
target_include_directories(weft_server SYSTEM PRIVATE ${HTTPLIB_HEADERS})
target_link_libraries(weft_server PRIVATE OpenSSL::Crypto)
weft_embed(weft_server page.inc ${PROJECT_SOURCE_DIR}/apps/chat)
