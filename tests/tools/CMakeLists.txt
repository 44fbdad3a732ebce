add_executable(weft_dump_logits dump_logits.cpp)
target_link_libraries(weft_dump_logits PRIVATE weft_api)
weft_warnings(weft_dump_logits)

if(LINUX)
  find_library(VULKAN_LOADER NAMES libvulkan.so.1 REQUIRED)
  add_library(weft_faults MODULE faults.cpp)
  set_target_properties(weft_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} PREFIX "")
  target_compile_definitions(weft_faults PRIVATE VULKAN_LOADER="${VULKAN_LOADER}")
  target_link_libraries(weft_faults PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(weft_faults PRIVATE LINKER:-soname,libvulkan.so.1)
  weft_warnings(weft_faults)
endif()

# Compiled here only so that they keep up with the parsers. scripts/fuzz links them.
file(GLOB fuzzers CONFIGURE_DEPENDS ../fuzz/*.cpp)
add_library(weft_fuzzers OBJECT ${fuzzers})
target_link_libraries(weft_fuzzers PRIVATE weft_api)
target_compile_options(weft_fuzzers PRIVATE -O0)
