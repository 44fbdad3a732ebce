find_package(CURL 7.85 REQUIRED)
find_package(miniz 3 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

weft_layer(formats DEPENDS weft_base nlohmann_json::nlohmann_json)
target_link_libraries(weft_formats PRIVATE CURL::libcurl miniz::miniz OpenSSL::Crypto)

if(TARGET formats_tests)
  find_package(httplib REQUIRED)
  target_link_libraries(formats_tests PRIVATE httplib::httplib)
endif()
