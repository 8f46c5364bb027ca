# Programs for the tests of long runs, of failing output, and of the recorder itself.
add_executable(server server.c)
add_double_program(gpu_server gpu_server.cu)

# The recorder's core once more, under ThreadSanitizer. tests/stress/test_recorder_races.py has it built.
file(GLOB core_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/preload/record/*.cpp ${PROJECT_SOURCE_DIR}/preload/sys/*.cpp
  ${PROJECT_SOURCE_DIR}/schema/*.cpp)
add_library(sanitized_core STATIC EXCLUDE_FROM_ALL ${core_sources})
set_target_properties(sanitized_core PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(sanitized_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(sanitized_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(sanitized_core PRIVATE schema_flatbuffers ${ZSTD_ARCHIVE})
target_compile_options(sanitized_core PUBLIC -O1 -fsanitize=thread)
# The sanitizer ignores fences. Ours order stores for a reader in another process, which it cannot see either.
target_compile_options(sanitized_core PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
target_link_options(sanitized_core PUBLIC -fsanitize=thread)
add_executable(recorder_races EXCLUDE_FROM_ALL recorder_races.cpp)
target_link_libraries(recorder_races PRIVATE sanitized_core)
