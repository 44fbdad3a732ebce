weft_layer(kernels DEPENDS weft_gpu weft_graph)

file(GLOB_RECURSE templates CONFIGURE_DEPENDS wgsl/*.wgsl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/templates.inc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/wgsl -DOUTPUT=${embedded} -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(weft_kernels PRIVATE ${embedded})
target_include_directories(weft_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
