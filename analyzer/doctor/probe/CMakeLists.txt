# What `layertrace doctor` records. It lies beside the shim and, like it, runs on the system's glibc, back to 2.17.
if(NOT LAYERTRACE_SHIM)
  return()
endif()
add_executable(layertrace-probe probe.c gpu.c)
target_compile_definitions(layertrace-probe PRIVATE _GNU_SOURCE)
target_link_libraries(layertrace-probe PRIVATE old_glibc)
set_target_properties(layertrace-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
