cmake_policy(VERSION 3.25...4.4)

# Runs during installation. Copies the shared libraries that the `built` files need into `folder`, and points the
# `installed` files at them. Each copy has a name of its own, such as weft-libssl.so.3: the loader takes any library
# that a process already has under the wanted name, however old.
function(bundle_libraries patchelf vulkan built installed folder)
  set(on_every_system "^ld-linux" "^lib(c|dl|gcc_s|m|pthread|resolv|rt|stdc\\+\\+)\\.so")
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${built} RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES ${on_every_system})

  foreach(library ${libraries} ${vulkan})
    cmake_path(GET library FILENAME name)
    if(NOT library STREQUAL vulkan) # wgpu opens Vulkan's loader by name, and any version serves.
      list(APPEND renamings --replace-needed ${name} weft-${name})
      set(name weft-${name})
    endif()
    file(REAL_PATH ${library} library)
    file(INSTALL ${library} DESTINATION ${CMAKE_INSTALL_PREFIX}/${folder} TYPE PROGRAM RENAME ${name} MESSAGE_NEVER)
    list(APPEND installed ${folder}/${name})
  endforeach()

  foreach(file ${installed})
    cmake_path(GET file FILENAME name)
    cmake_path(GET file PARENT_PATH place)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${place} OUTPUT_VARIABLE way)
    set(changes --set-rpath "$ORIGIN/${way}" ${renamings})
    if(place STREQUAL folder)
      list(APPEND changes --set-soname ${name})
    endif()
    execute_process(COMMAND ${patchelf} ${changes} $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${file} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
