find_package(GTest REQUIRED)
include(GoogleTest)

# The top CMakeLists.txt adds cuda_double, where NVIDIA's headers allow it.
if(NOT COMMAND add_double_program)
  function(add_double_program)
  endfunction()
endif()

add_subdirectory(programs)
add_subdirectory(libraries)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*_test.cpp)
list(FILTER unit_sources EXCLUDE REGEX unwind_test)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE GTest::gtest_main
  analyzer_analysis analyzer_capture analyzer_derive analyzer_diff analyzer_query analyzer_render analyzer_report
  analyzer_structure analyzer_symbols preload_runtime)
target_compile_options(unit_tests PRIVATE -O1)
gtest_discover_tests(unit_tests)

# A program of its own, since libunwind takes over the exceptions of whatever links it.
pkg_check_modules(libunwind REQUIRED IMPORTED_TARGET libunwind)
add_executable(unwind_test unit/unwind_test.cpp)
target_link_libraries(unwind_test PRIVATE GTest::gtest_main preload_stack PkgConfig::libunwind)
gtest_discover_tests(unwind_test)

add_executable(launches_bench bench/launches.cpp)
target_link_libraries(launches_bench PRIVATE analyzer_report analyzer_symbols)

add_executable(nvidia_occupancy abi/occupancy.cpp)
target_link_libraries(nvidia_occupancy PRIVATE nvidia_headers)

# test_cupti_abi.py compiles this for each version. The target only tells clang-tidy how.
add_library(cupti_abi OBJECT EXCLUDE_FROM_ALL abi/cupti.cpp)
target_link_libraries(cupti_abi PRIVATE preload_cupti nvidia_headers)
include(fuzz/fuzzers.cmake)
