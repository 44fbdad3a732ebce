# `cmake --install` and CPack give the command and the C++ library. pip takes the component "python".
include(CMakePackageConfigHelpers)

# weft_bundle(FOLDER folder TARGETS targets... PLACES folders... [OPTIONS of install()...]) follows the installation of
# each target in its place. With WEFT_SELF_CONTAINED, it installs the libraries that they need in FOLDER.
function(weft_bundle)
  cmake_parse_arguments(arg "" "FOLDER" "TARGETS;PLACES;OPTIONS" ${ARGN})
  if(NOT WEFT_SELF_CONTAINED)
    set_target_properties(${arg_TARGETS} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    return()
  endif()
  foreach(target place IN ZIP_LISTS arg_TARGETS arg_PLACES)
    # A process has one shared libstdc++, which may be older than the compiler's.
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
    list(APPEND built $<TARGET_FILE:${target}>)
    list(APPEND installed ${place}/$<TARGET_FILE_NAME:${target}>)
  endforeach()
  find_program(PATCHELF patchelf REQUIRED)
  find_library(VULKAN_LOADER libvulkan.so.1 REQUIRED)
  install(CODE "include([[${PROJECT_SOURCE_DIR}/cmake/bundle.cmake]])
                bundle_libraries([[${PATCHELF}]] [[${VULKAN_LOADER}]] [[${built}]] [[${installed}]] ${arg_FOLDER})"
          ${arg_OPTIONS})
endfunction()

add_library(weft_shared SHARED)
foreach(layer ${weft_layers})
  target_sources(weft_shared PRIVATE $<TARGET_OBJECTS:weft_${layer}>)
endforeach()
target_link_libraries(weft_shared PRIVATE weft_api)
target_compile_features(weft_shared INTERFACE cxx_std_20)
set_target_properties(
  weft_shared PROPERTIES OUTPUT_NAME weft EXPORT_NAME weft SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                         LINKER_LANGUAGE CXX WINDOWS_EXPORT_ALL_SYMBOLS ON)
if(LINUX)
  target_link_options(weft_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map
                      LINKER:-Bsymbolic-functions)
endif()
add_custom_target(weft_packaged)
add_dependencies(weft_packaged weft_shared weft_cli)

install(TARGETS weft_cli RUNTIME DESTINATION bin)
install(TARGETS weft_shared EXPORT weft LIBRARY DESTINATION lib ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
weft_bundle(FOLDER lib/weft TARGETS weft_cli weft_shared PLACES bin lib)
install(DIRECTORY include/weft DESTINATION include)
install(EXPORT weft NAMESPACE weft:: FILE weftConfig.cmake DESTINATION lib/cmake/weft)
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weftConfigVersion.cmake DESTINATION lib/cmake/weft)
install(FILES LICENSE README.md CHANGELOG.md DESTINATION share/doc/weft)
install(DIRECTORY docs DESTINATION share/doc/weft)

if(WEFT_BUILD_PYTHON)
  set(python COMPONENT python EXCLUDE_FROM_ALL)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/python/ DESTINATION . ${python}
          FILES_MATCHING REGEX "\\.(py|pyi|typed)$" PATTERN __pycache__ EXCLUDE)
  install(TARGETS weft_core LIBRARY DESTINATION weft ${python})
  install(TARGETS weft_cli RUNTIME DESTINATION weft/bin ${python})
  weft_bundle(FOLDER weft/lib TARGETS weft_core weft_cli PLACES weft weft/bin OPTIONS ${python})
endif()

string(TOLOWER weft-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
include(CPack)
