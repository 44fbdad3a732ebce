# The engine as WebAssembly. scripts/web configures and builds this with Emscripten.
cmake_minimum_required(VERSION 3.25)
project(weft_web LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(WEFT_HEADERS "" CACHE PATH "The folder that has the headers of fmt and nlohmann-json")
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
include(${root}/cmake/layers.cmake)

# Each file in platform/ takes the place of the one of the same name under src/.
file(GLOB own CONFIGURE_DEPENDS *.cpp platform/*.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${root} ${root}/src/*.cpp)
foreach(file ${own})
  if(file MATCHES "/platform/([a-z_]+)\\.cpp$")
    list(FILTER sources EXCLUDE REGEX "/${CMAKE_MATCH_1}\\.cpp$")
  endif()
endforeach()
list(FILTER sources EXCLUDE REGEX "/native/|/hub/|/hub_file\\.|/parallel\\.|_export\\.|/gguf_writer\\.")
list(APPEND sources src/formats/hub/selection.cpp)
list(TRANSFORM sources PREPEND ${root}/)

# Only these two folders, since the rest beside them are the host's own headers.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
foreach(library fmt nlohmann)
  file(CREATE_LINK ${WEFT_HEADERS}/${library} ${PROJECT_BINARY_DIR}/include/${library} SYMBOLIC)
endforeach()

add_executable(engine ${own} ${sources})
target_include_directories(engine PRIVATE . ${root}/src ${root}/include ${root}/bridge/text/include)
target_include_directories(engine SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/include)
target_compile_definitions(engine PRIVATE NDEBUG FMT_USE_LOCALE=0)
target_compile_options(engine PRIVATE -Oz -fwasm-exceptions -msimd128 "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(engine PRIVATE <fmt/ranges.h> <fmt/format.h> <nlohmann/json.hpp> <future> <ranges> <set> <deque>)
weft_warnings(engine)
set(PROJECT_SOURCE_DIR ${root})
weft_embed(engine templates.inc ${root}/src/kernels/wgsl)

# Every weight passes through these.
file(GLOB hot ${root}/src/kernels/packing.cpp ${root}/src/array/weight_upload.cpp ${root}/src/base/encoding.cpp
     ${root}/src/base/encoding/*.cpp)
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

# Linking at -O2 would need a newer Binaryen than Emscripten comes with, so that step is taken by hand.
target_link_options(engine PRIVATE -O1 -fwasm-exceptions --no-entry -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker
                    -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=2MB -sDYNAMIC_EXECUTION=0 -sEXPORTED_FUNCTIONS=_malloc,_free
                    -sEXPORTED_RUNTIME_METHODS=HEAPU8,HEAPU32 -sINCOMING_MODULE_JS_API=instantiateWasm
                    --extern-post-js=${CMAKE_CURRENT_SOURCE_DIR}/wasm_url.js)
add_custom_command(TARGET engine POST_BUILD COMMAND wasm-opt -O2 --shrink-level 2 engine.wasm -o engine.wasm)
