# libFuzzer programs for weft's own parsers, under ASan and UBSan. scripts/fuzz builds and runs them.
cmake_minimum_required(VERSION 3.25)
project(weft_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(root ${PROJECT_SOURCE_DIR}/../..)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(miniz REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(LibXml2 REQUIRED)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -O1 -gline-tables-only -ffunction-sections)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers} LINKER:--gc-sections) # So that what a parser never calls need not be there.
include_directories(${root}/include ${root}/src ${root}/bridge/text/include)
link_libraries(fmt::fmt nlohmann_json::nlohmann_json miniz::miniz ICU::uc LibXml2::LibXml2)

# fuzzed(NAME SOURCES...) compiles sources under src/ with coverage and the sanitizers.
function(fuzzed name)
  list(TRANSFORM ARGN REPLACE ".+" "${root}/src/\\0.cpp")
  add_library(${name} STATIC ${ARGN})
endfunction()

fuzzed(
  model_files
  base/encoding base/encoding/k_blocks base/encoding/legacy_blocks base/encoding/nearest_level_blocks
  base/plain_text base/weight_format formats/bitsandbytes formats/checkpoint formats/expert_stacks formats/file_checks
  formats/folder_config formats/gguf formats/gguf_architectures formats/gguf_decoders formats/gguf_encoders
  formats/gguf_family formats/gguf_shards formats/json_text formats/mapped_file formats/model_folder formats/pickle formats/pytorch
  formats/rwkv formats/safetensors formats/state_file formats/zip_archive)
target_sources(model_files PRIVATE model_file.cpp)
# model_file.cpp has the map_file() that the parsers get.
set_source_files_properties(${root}/src/formats/mapped_file.cpp PROPERTIES COMPILE_DEFINITIONS map_file=map_real_file)
fuzzed(shaders base/plain_text kernels/user_source)
fuzzed(
  documents
  text/translation/document_reader text/translation/html_reader text/translation/html_tokens
  text/translation/input_decoder text/translation/passage text/translation/reassembly text/translation/sentences
  text/translation/subtitle_reader text/translation/unicode text/utf8)

function(fuzzer name library)
  add_executable(${name} ${name}.cpp entry.cpp)
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

fuzzer(gguf model_files)
fuzzer(safetensors model_files)
fuzzer(pickle model_files)
fuzzer(state model_files)
fuzzer(wgsl shaders)
fuzzer(srt documents)
