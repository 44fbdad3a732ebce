# A toolchain file for Linux: the compiler and libraries of environment.yml, which it installs if they are missing.
cmake_path(SET weft_toolchain_script NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../scripts/toolchain)
execute_process(COMMAND ${weft_toolchain_script} printenv WEFT_CACHE OUTPUT_VARIABLE weft_cache
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

set(CMAKE_C_COMPILER ${weft_cache}/env/bin/clang)
set(CMAKE_CXX_COMPILER ${weft_cache}/env/bin/clang++)
set(CMAKE_CXX_COMPILER_LAUNCHER ${weft_cache}/env/bin/ccache cache_dir=${weft_cache}/ccache base_dir=${CMAKE_SOURCE_DIR})
set(CMAKE_CXX_FLAGS_RELEASE -O2 CACHE STRING "Flags for Release builds")
set(CMAKE_LINKER_TYPE LLD)
list(APPEND CMAKE_PREFIX_PATH ${weft_cache}/env)
set(CARGO ${weft_toolchain_script} cargo CACHE STRING "The command that runs cargo")

# Users' systems do not have these libraries.
set(WEFT_SELF_CONTAINED ON CACHE BOOL "")
