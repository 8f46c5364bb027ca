# A program of its own, so that `pkill layertrace` and `pidof layertrace` do not find it. Like the shim, it runs on the
# system's glibc, back to 2.17.
if(NOT LAYERTRACE_SHIM)
  return()
endif()
add_executable(signal-witness witness.c)
target_compile_definitions(signal-witness PRIVATE _GNU_SOURCE)
target_link_libraries(signal-witness PRIVATE old_glibc)
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(layertrace signal-witness)
