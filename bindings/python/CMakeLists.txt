# Assembles the package in build/python.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/weft)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(weft_core NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_link_libraries(weft_core PRIVATE weft_api)
target_compile_definitions(weft_core PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
set_target_properties(weft_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
weft_warnings(weft_core)
nanobind_add_stub(weft_stub MODULE _core OUTPUT ${package}/_core.pyi MARKER_FILE ${package}/py.typed
                  PYTHON_PATH ${package} DEPENDS weft_core)

file(GLOB modules CONFIGURE_DEPENDS weft/*.py)
add_custom_target(weft_python ALL COMMAND ${CMAKE_COMMAND} -E copy_if_different ${modules} ${package})
configure_file(_weft_command.py ${PROJECT_BINARY_DIR}/python/_weft_command.py COPYONLY)
add_dependencies(weft_python weft_stub)
