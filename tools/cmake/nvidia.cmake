# NVIDIA's headers: from a toolkit, or from the wheels that tools/build unpacks. Nothing links against CUDA.
find_path(NVIDIA_INCLUDE_DIR nvtx3/nvToolsExt.h
  HINTS ${NVIDIA_ROOT}/include $ENV{CUDA_HOME}/include $ENV{CUDA_PATH}/include /usr/local/cuda/include)
if(NOT NVIDIA_INCLUDE_DIR OR NOT EXISTS ${NVIDIA_INCLUDE_DIR}/cuda_runtime_api.h)
  message(FATAL_ERROR "The CUDA and NVTX headers were not found. Run tools/build, which fetches them; "
    "or set NVIDIA_ROOT to a toolkit; or build the analyzer alone with -DLAYERTRACE_SHIM=OFF.")
endif()
add_library(nvidia_headers INTERFACE)
target_include_directories(nvidia_headers SYSTEM INTERFACE ${NVIDIA_INCLUDE_DIR})
