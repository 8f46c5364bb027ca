# Programs for the end-to-end tests to trace.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
find_package(Threads REQUIRED)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-g -Wno-unused-result -Wno-unused-parameter)
link_libraries(nvidia_headers Threads::Threads ${CMAKE_DL_LIBS})

foreach(source calls.c children.c confined.c daemon.c descriptors.c endings.c fork_in_handler.c growth.c handoff.c
    heap_family.c like_stacks.c mappings.c named_range.c new_delete.cpp nvtx_forms.cpp old_habits.c own_allocator.c
    plugin_host.c signals.c streams.cpp symbols.cpp threads.c vfork_storm.c)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
endforeach()
add_executable(counters counters.c)
add_executable(peak peak.c)
add_executable(sampled_heap sampled_heap.c)
add_executable(steady_memory steady_memory.c)
target_compile_options(own_allocator PRIVATE -fno-builtin)
set_target_properties(plugin_host PROPERTIES BUILD_RPATH "$ORIGIN")

add_subdirectory(hazards)

foreach(name blocked sudden_end)
  add_executable(${name} ${name}.c)
endforeach()

foreach(source hot_layers.c lost_blocks.c lost_objects.cpp lost_with_threads.c)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
endforeach()

# These flags make the headers choose other symbols for the same calls.
foreach(source descriptors.c streams.cpp)
  cmake_path(GET source STEM name)
  target_compile_options(${name} PRIVATE -U_FORTIFY_SOURCE)
  foreach(build 0_64 1_32 1_64 2_32 2_64 3_32 3_64)
    string(REGEX REPLACE "(.)_(..)" "-D_FORTIFY_SOURCE=\\1;-D_FILE_OFFSET_BITS=\\2" flags ${build})
    add_executable(${name}_fortified_${build} ${source})
    target_compile_options(${name}_fortified_${build} PRIVATE -U_FORTIFY_SOURCE ${flags})
  endforeach()
endforeach()

add_executable(mapped_files mapped_files.c)
add_library(async_io MODULE async_io.c)
target_link_libraries(async_io PRIVATE aio uring)

add_executable(engine_arguments engine_arguments.cpp)
add_library(engine_functions SHARED engine_arguments.cpp)
target_compile_definitions(engine_functions PRIVATE LIBRARY)
target_link_libraries(engine_arguments PRIVATE engine_functions)

add_library(nvtx_library SHARED nvtx_library.c)
target_link_libraries(nvtx_forms PRIVATE nvtx_library)

add_library(plugin_a MODULE plugin.cpp)
add_library(plugin_b MODULE plugin.cpp)
target_compile_definitions(plugin_a PRIVATE FUNCTION=allocate_in_a BYTES=601)
target_compile_definitions(plugin_b PRIVATE FUNCTION=allocate_in_b BYTES=602)
add_library(plugin_with_new MODULE plugin_with_new.cpp)

add_library(cudart_stand_in SHARED cudart_stand_in.c)
add_library(cuda_on_stand_in MODULE cuda_calls.c)
target_compile_definitions(cuda_on_stand_in PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM STAND_IN)
target_link_libraries(cuda_on_stand_in PRIVATE cudart_stand_in)

# NVIDIA's wheels have no unversioned name for the library.
file(GLOB cudart ${NVIDIA_ROOT}/lib64/libcudart.so.?? ${NVIDIA_ROOT}/lib/libcudart.so.??)
if(cudart)
  list(GET cudart 0 cudart)
  add_library(cuda_on_cudart MODULE cuda_calls.c)
  target_compile_definitions(cuda_on_cudart PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
  target_link_libraries(cuda_on_cudart PRIVATE ${cudart})
endif()

if(cudart AND EXISTS ${NVIDIA_ROOT}/bin/nvcc)
  cmake_path(GET cudart PARENT_PATH cudart_directory)
  foreach(linkage shared static)
    add_custom_command(OUTPUT launches_${linkage} DEPENDS launches.cu
      COMMAND ${NVIDIA_ROOT}/bin/nvcc -cudart ${linkage} -Xlinker -rpath=${cudart_directory} -o launches_${linkage}
        ${CMAKE_CURRENT_SOURCE_DIR}/launches.cu)
  endforeach()
  add_custom_target(nvcc_programs ALL DEPENDS launches_shared launches_static)
endif()

if(TARGET double_cuda)
  add_double_program(gpu_model gpu_model.cu)
  add_double_program(gpu_model_static gpu_model.cu STATIC --default-stream per-thread)
  add_double_program(gpu_lives gpu_lives.cu)
  add_double_program(gpu_steps gpu_steps.cu)
  add_double_program(gpu_scratch gpu_scratch.cu)
  add_double_program(gpu_launch_loop gpu_launch_loop.cu)
  add_double_program(gpu_leaks gpu_leaks.cu)
  add_double_program(gpu_leaks_static gpu_leaks.cu STATIC)
  add_library(blas_on_double SHARED blas_on_double.c)
  target_link_libraries(blas_on_double PRIVATE double_cuda)
  set(with_blas $<TARGET_FILE:blas_on_double> -Xlinker -rpath=${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_double_program(gpu_gemms gpu_gemms.cu STATIC ${with_blas})
  add_double_program(gpu_unmarked gpu_unmarked.cu ${with_blas})
  add_double_program(second_client second_client.cu STATIC -lcupti)
  add_library(nccl_on_double SHARED nccl_on_double.c)
  target_link_libraries(nccl_on_double PRIVATE double_cuda)
  add_double_program(gpu_collectives gpu_collectives.cu
    $<TARGET_FILE:nccl_on_double> -Xlinker -rpath=${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()
include(recording.cmake)

# Those that need nothing of CUDA's, for tools/cross.
get_directory_property(programs BUILDSYSTEM_TARGETS)
get_directory_property(hazards DIRECTORY hazards BUILDSYSTEM_TARGETS)
list(FILTER programs EXCLUDE REGEX "cuda|gpu_|nvcc|double|second_client|sanitized_core|recorder_races")
add_custom_target(traced_programs DEPENDS ${programs} ${hazards})
