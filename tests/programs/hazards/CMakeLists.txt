# One program for each way in which preloaded tracers have done harm. test_hazard_table.py names their tests.
include_directories(..)

foreach(name aborted_checks cancellation deep_bind descriptor_races early_calls errno_kept fibers fork_handlers
    generated_code last_calls many next_symbol optional_arguments small_stacks thread_storage waits_for_signals)
  add_executable(${name} ${name}.c)
endforeach()
target_compile_options(aborted_checks PRIVATE -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
target_link_libraries(generated_code PRIVATE gcc_s)
# The loader's lazy binding needs more stack than these threads have.
target_link_options(small_stacks PRIVATE -Wl,-z,now)
set_target_properties(deep_bind many thread_storage PROPERTIES BUILD_RPATH "$ORIGIN")

foreach(name early_library interposer witness)
  add_library(${name} SHARED ${name}.c)
endforeach()
add_library(plain_plugin MODULE plain_plugin.c)
target_link_libraries(early_calls PRIVATE early_library)
target_link_libraries(next_symbol PRIVATE interposer)

add_executable(exceptions exceptions.cpp)
add_library(thrower SHARED thrower.cpp)
target_link_libraries(exceptions PRIVATE thrower)
