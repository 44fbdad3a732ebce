cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(WEFT_BUILD_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})

find_package(fmt 10 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
if(WEFT_BUILD_TESTS)
  find_package(GTest REQUIRED)
  enable_testing()
endif()

include(cmake/layers.cmake)
include(cmake/rust.cmake)

foreach(layer base gpu graph kernels compile array formats nn models text generate api)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(apps/cli)
