# Runs at install. Copies the licence of each library in NOTICES.md from the package that it was built from, and lists
# those packages' versions, by which their source can be had.
cmake_policy(VERSION 3.22)

if(PARQUET_MODULE AND EXISTS ${ARROW_ROOT}/licenses)
  file(INSTALL ${ARROW_ROOT}/licenses/ DESTINATION ${LICENSES}/apache-arrow)
endif()

find_program(DPKG_QUERY dpkg-query)
if(NOT DPKG_QUERY)
  message(WARNING "Only Debian's packages are searched for licences. Before you pass this tree on, add the texts of "
    "those in NOTICES.md to ${LICENSES}.")
  return()
endif()

# Compiled in.
set(packages libcli11-dev libflatbuffers-dev libprotozero-dev libxxhash-dev libzstd-dev nlohmann-json3-dev node-d3
  robin-map-dev libutfcpp-dev libfmt-dev libsimdjson-dev)
foreach(path IN LISTS BUNDLED)
  file(REAL_PATH ${path} real)
  string(REGEX REPLACE "^/usr" "" unmerged ${real})  # dpkg may know it by either
  execute_process(COMMAND ${DPKG_QUERY} --search ${real} ${unmerged} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([^: ]+):")
    list(APPEND packages ${CMAKE_MATCH_1})
  endif()
endforeach()
list(REMOVE_DUPLICATES packages)
list(SORT packages)

set(versions "")
foreach(package IN LISTS packages)
  if(NOT EXISTS /usr/share/doc/${package}/copyright)
    message(WARNING "${package} has no licence here. Before you pass this tree on, add it to ${LICENSES}.")
    continue()
  endif()
  file(REAL_PATH /usr/share/doc/${package}/copyright copyright)
  file(INSTALL ${copyright} DESTINATION ${LICENSES} RENAME ${package} TYPE FILE)
  execute_process(COMMAND ${DPKG_QUERY} --show "--showformat=\${source:Package} \${source:Version}\n" ${package}
    OUTPUT_VARIABLE source)
  string(REGEX MATCH "[^\n]*" source "${source}")
  string(APPEND versions "${package}: ${source}\n")
endforeach()

# Debian's files only point at these.
foreach(name Apache-2.0 GPL-2 GPL-3 LGPL-2.1 LGPL-3)
  file(INSTALL /usr/share/common-licenses/${name} DESTINATION ${LICENSES}/common-licenses)
endforeach()

cmake_host_system_information(RESULT system QUERY DISTRIB_PRETTY_NAME)
file(WRITE $ENV{DESTDIR}${LICENSES}/SOURCES
  "Packages of ${system}, each with the name and version of its source package.\n\n${versions}")
list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${LICENSES}/SOURCES)
