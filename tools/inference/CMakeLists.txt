# The demo's program. It knows nothing of the shim: NVTX is a header, and does nothing without a tool.
add_executable(inference main.cpp model.cpp transformer.cpp)
target_link_libraries(inference PRIVATE nvidia_headers ${CMAKE_DL_LIBS})
target_compile_options(inference PRIVATE -O3 -g)
set_target_properties(inference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/demo)
