add_folder(preload/sys PRIVATE freestanding)
add_folder(preload/record USES preload_sys schema PRIVATE freestanding)
add_folder(preload/stack USES preload_record PRIVATE freestanding)
add_folder(preload/runtime USES preload_stack PRIVATE freestanding)
add_folder(preload/scan USES preload_runtime PRIVATE freestanding)
add_folder(preload/cpu USES preload_runtime PRIVATE freestanding)
add_folder(preload/hooks USES preload_scan preload_cpu PRIVATE freestanding)
# Some hooks reach their bodies by a jump, in any kind of build.
set_source_files_properties(hooks/heap.cpp PROPERTIES COMPILE_OPTIONS -O2)
add_folder(preload/cupti USES preload_scan PRIVATE freestanding)
add_folder(preload/cuda USES preload_cupti PRIVATE freestanding nvidia_headers)
add_folder(preload/libraries USES preload_hooks PRIVATE freestanding)
add_folder(preload/engines USES preload_libraries PRIVATE freestanding)

# The adapters' Python is part of the shim, so that copying one file is enough.
file(GLOB python_sources CONFIGURE_DEPENDS engines/python/*.py)
add_custom_command(OUTPUT python_sources.cpp DEPENDS ${python_sources} ${PROJECT_SOURCE_DIR}/tools/cmake/embed_python.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/engines/python -DOUTPUT=python_sources.cpp
          -P ${PROJECT_SOURCE_DIR}/tools/cmake/embed_python.cmake)
target_sources(preload_engines PRIVATE python_sources.cpp)

add_library(trace SHARED entry.cpp string_functions.cpp zstd_tracing.cpp)
# Nothing refers to a hook, so their archives are linked whole.
target_link_libraries(trace PRIVATE freestanding
  -Wl,--whole-archive preload_scan preload_cpu preload_hooks preload_cupti preload_cuda preload_libraries preload_engines -Wl,--no-whole-archive
  preload_runtime old_glibc)
# Linked as C with no undefined symbols, so that any use of the C++ runtime fails the build. Bound at load, since
# lazy binding inside a hook would enter the loader, and to our own functions where one hook calls another.
set_target_properties(trace PROPERTIES LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
target_link_options(trace PRIVATE
  "LINKER:-z,defs,-z,now,-z,nodelete,-z,separate-code,-z,noexecstack,--gc-sections,--as-needed,-Bsymbolic-functions"
  "LINKER:--exclude-libs,libzstd.a,--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
