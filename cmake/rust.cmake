find_program(CARGO cargo REQUIRED)
set(WEFT_CARGO_TARGET_DIR ${PROJECT_BINARY_DIR}/cargo CACHE PATH "Where cargo builds the bridge")

# weft_rust_bridge(NAME) builds the crate in bridge/NAME as the library weft_NAME_bridge, with its C header.
function(weft_rust_bridge name)
  set(crate ${PROJECT_SOURCE_DIR}/bridge/${name})
  set(library
      ${WEFT_CARGO_TARGET_DIR}/release/${CMAKE_STATIC_LIBRARY_PREFIX}weft_${name}_bridge${CMAKE_STATIC_LIBRARY_SUFFIX})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${crate}/src/*.rs)
  add_custom_command(
    OUTPUT ${library}
    COMMAND ${CARGO} build --release --locked --package weft-${name}-bridge --target-dir ${WEFT_CARGO_TARGET_DIR}
    COMMAND ${CMAKE_COMMAND} -E touch_nocreate ${library}
    DEPENDS ${sources} ${crate}/Cargo.toml ${PROJECT_SOURCE_DIR}/bridge/abi.rs ${PROJECT_SOURCE_DIR}/bridge/Cargo.lock
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/bridge
    USES_TERMINAL)
  add_custom_target(weft_${name}_crate DEPENDS ${library})
  add_library(weft_${name}_bridge INTERFACE)
  add_dependencies(weft_${name}_bridge weft_${name}_crate)
  target_include_directories(weft_${name}_bridge INTERFACE ${crate}/include)
  target_link_libraries(weft_${name}_bridge INTERFACE ${library} Threads::Threads ${CMAKE_DL_LIBS})
  # What wgpu and Rust's standard library need of the system.
  if(APPLE)
    target_link_libraries(weft_${name}_bridge INTERFACE objc
                          "$<LINK_LIBRARY:FRAMEWORK,CoreFoundation,CoreGraphics,Foundation,Metal,QuartzCore>")
  elseif(WIN32)
    target_link_libraries(weft_${name}_bridge INTERFACE dbghelp ntdll userenv ws2_32)
  endif()
endfunction()
