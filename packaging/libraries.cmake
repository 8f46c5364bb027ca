# Runs at install. Copies the libraries that go with the analyzer, and leaves their paths in BUNDLED.
cmake_policy(VERSION 3.22)

# By the name that it is asked for by, without the links that lead to it.
function(install_library path destination name)
  file(REAL_PATH ${path} real)
  file(INSTALL ${real} DESTINATION ${destination} RENAME ${name} TYPE ${ARGN})
endfunction()

set(BUNDLED "")
if(BUNDLE)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${ANALYZER} MODULES ${PARQUET_MODULE} RESOLVED_DEPENDENCIES_VAR BUNDLED)
  foreach(path IN LISTS BUNDLED)
    cmake_path(GET path FILENAME name)
    if(name MATCHES "^ld-linux")
      install_library(${path} ${PARTS}/runtime layertrace PROGRAM)
    else()
      install_library(${path} ${PARTS}/runtime ${name} FILE)
    endif()
  endforeach()
  install_library(${ANALYZER} ${PARTS}/runtime analyzer PROGRAM)
  if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND ${STRIP} $ENV{DESTDIR}${PARTS}/runtime/analyzer COMMAND_ERROR_IS_FATAL ANY)
  endif()
elseif(PARQUET_MODULE AND EXISTS ${ARROW_ROOT}/licenses)
  # These came from a wheel, so the system has none.
  file(GLOB arrow_libraries ${ARROW_ROOT}/lib/*.so.*)
  file(INSTALL ${arrow_libraries} DESTINATION ${PARTS})
endif()
