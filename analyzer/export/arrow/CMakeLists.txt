# The optional library that writes Parquet. See module.h.
set(ARROW_ROOT ${PROJECT_BINARY_DIR}/arrow CACHE PATH "Apache Arrow's C++ libraries and headers, with Parquet")

# A wheel has only the versioned names, and has them at its top.
foreach(name arrow parquet)
  file(GLOB found ${ARROW_ROOT}/lib${name}.so* ${ARROW_ROOT}/lib*/lib${name}.so* ${ARROW_ROOT}/lib/*/lib${name}.so*)
  if(NOT found OR NOT EXISTS ${ARROW_ROOT}/include/parquet/file_writer.h)
    return()
  endif()
  list(GET found 0 first)
  list(APPEND arrow_libraries ${first})
endforeach()

add_library(layertrace-parquet MODULE module.cpp)
target_include_directories(layertrace-parquet SYSTEM PRIVATE ${ARROW_ROOT}/include)
target_link_libraries(layertrace-parquet PRIVATE ${arrow_libraries})
# With Arrow's libraries beside it, it works wherever it is copied.
set_target_properties(layertrace-parquet PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib BUILD_RPATH "$ORIGIN" BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH "$ORIGIN")
