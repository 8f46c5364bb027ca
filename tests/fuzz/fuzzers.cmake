# The fuzzers' code, without libFuzzer. The default build has these targets only to tell clang-tidy how to read them.
set(fuzzers capture_fuzzer kineto_fuzzer nsight_fuzzer)
add_library(fuzz_harness STATIC EXCLUDE_FROM_ALL
  ${CMAKE_CURRENT_LIST_DIR}/dice.cpp ${CMAKE_CURRENT_LIST_DIR}/harness.cpp ${CMAKE_CURRENT_LIST_DIR}/open_capture.cpp)
target_link_libraries(fuzz_harness PUBLIC
  analyzer_capture analyzer_diff analyzer_import analyzer_render analyzer_report analyzer_symbols sqlite3)
foreach(fuzzer IN LISTS fuzzers ITEMS thin_capture)
  add_library(${fuzzer}_code OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/${fuzzer}.cpp)
  target_link_libraries(${fuzzer}_code PRIVATE fuzz_harness)
endforeach()
