# The analyzer, its unit tests and the fuzzers, under AddressSanitizer and UndefinedBehaviorSanitizer. A project of its
# own, since it needs clang and its flags apply to everything. tests/stress/install/sanitized.sh builds it.
cmake_minimum_required(VERSION 3.22)
project(layertrace_sanitized LANGUAGES C CXX)

set(CMAKE_BUILD_TYPE Sanitized)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr,function)
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS ${sanitizers})
add_link_options(${sanitizers} -fuse-ld=lld)

set(LAYERTRACE_SHIM OFF CACHE BOOL "")
add_subdirectory(../.. product)

# These see no raw bytes, so AddressSanitizer finds their bad pointers. Checking twice slows the build by half.
foreach(folder analysis cli derive diff findings launch query render report structure)
  target_compile_options(analyzer_${folder} PRIVATE -fno-sanitize=null,alignment,object-size,pointer-overflow)
endforeach()

include(fuzzers.cmake)
target_compile_options(fuzz_harness PRIVATE -fno-sanitize=all)
foreach(program IN LISTS fuzzers ITEMS thin_capture)
  target_compile_options(${program}_code PRIVATE -fno-sanitize=all)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE ${program}_code fuzz_harness)
endforeach()
foreach(fuzzer IN LISTS fuzzers)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()

# The analyzer's unit tests. Their own code is not what is tested, so it is built the quickest way.
find_package(GTest REQUIRED)
file(GLOB unit_sources CONFIGURE_DEPENDS ../unit/*_test.cpp)
foreach(source IN LISTS unit_sources)
  file(STRINGS ${source} of_shim REGEX "^#include \"preload/")
  if(of_shim)
    list(REMOVE_ITEM unit_sources ${source})
  endif()
endforeach()
add_executable(unit_tests ${unit_sources})
target_compile_options(unit_tests PRIVATE -O0 -fno-sanitize=undefined,fuzzer-no-link)
target_precompile_headers(unit_tests PRIVATE <gtest/gtest.h> <fmt/format.h> <tsl/robin_map.h> <filesystem> <random>)
get_directory_property(folders DIRECTORY ../../analyzer BUILDSYSTEM_TARGETS)
list(FILTER folders INCLUDE REGEX ^analyzer_)
target_link_libraries(unit_tests PRIVATE GTest::gtest_main ${folders})
