# NVIDIA's headers: from a toolkit, or from the wheels that tools/build unpacks. The product links nothing of CUDA's.
set(NVIDIA_ROOT /usr/local/cuda CACHE PATH "A CUDA toolkit, or NVIDIA's wheels unpacked")
if(NOT EXISTS ${NVIDIA_ROOT}/include/nvtx3/nvToolsExt.h OR NOT EXISTS ${NVIDIA_ROOT}/include/cuda_runtime_api.h)
  message(FATAL_ERROR "The CUDA and NVTX headers are not in ${NVIDIA_ROOT}/include. Run tools/build, which fetches "
    "them; or set NVIDIA_ROOT to a toolkit; or build the analyzer alone with -DLAYERTRACE_SHIM=OFF.")
endif()
add_library(nvidia_headers INTERFACE)
target_include_directories(nvidia_headers SYSTEM INTERFACE ${NVIDIA_ROOT}/include)
