# Sums of forged figures overflow, which must not be undefined. The sanitized build looks for that in real ones.
add_compile_options($<$<NOT:$<CONFIG:Sanitized>>:-fwrapv>)

add_folder(analyzer/table USES fmt::fmt)
# The shared runtime comes first, so that only the demangler is taken from its static part.
add_folder(analyzer/model USES fmt::fmt tsl::robin_map PRIVATE stdc++ supc++)
add_folder(analyzer/onnx USES analyzer_model schema PRIVATE simdjson::simdjson)
add_folder(analyzer/capture USES analyzer_model analyzer_onnx schema
  PRIVATE schema_flatbuffers Threads::Threads ${ZSTD_ARCHIVE})
add_folder(analyzer/import USES analyzer_model
  PRIVATE analyzer_capture simdjson::simdjson SQLite::SQLite3 Threads::Threads ZLIB::ZLIB ${ZSTD_ARCHIVE})
add_folder(analyzer/symbols USES analyzer_model PRIVATE schema PkgConfig::elfutils)
add_folder(analyzer/derive USES analyzer_model)
add_folder(analyzer/structure USES analyzer_derive)
add_folder(analyzer/analysis USES analyzer_derive analyzer_table)
add_folder(analyzer/findings USES analyzer_table)
add_folder(analyzer/report USES analyzer_derive analyzer_table
  PRIVATE analyzer_structure analyzer_analysis analyzer_findings analyzer_symbols)
target_include_directories(analyzer_report SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
add_folder(analyzer/query USES analyzer_report PRIVATE analyzer_analysis SQLite::SQLite3)
add_folder(analyzer/diff USES analyzer_report)
add_folder(analyzer/render USES analyzer_table PRIVATE nlohmann_json::nlohmann_json)
add_folder(analyzer/closeup USES analyzer_report PRIVATE analyzer_analysis)
add_folder(analyzer/html USES analyzer_table PRIVATE analyzer_render ZLIB::ZLIB)
add_folder(analyzer/export USES analyzer_report
  PRIVATE analyzer_analysis analyzer_query analyzer_render schema SQLite::SQLite3 ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(analyzer_export SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
add_subdirectory(export/arrow)
add_folder(analyzer/launch USES analyzer_model)
add_folder(analyzer/doctor USES analyzer_table
  PRIVATE analyzer_capture analyzer_launch analyzer_report analyzer_symbols PkgConfig::elfutils)
add_subdirectory(doctor/probe)
add_folder(analyzer/cli
  PRIVATE analyzer_capture analyzer_diff analyzer_import analyzer_launch analyzer_query analyzer_render analyzer_report
  analyzer_closeup analyzer_doctor analyzer_export analyzer_html analyzer_symbols CLI11::CLI11)
target_compile_definitions(analyzer_cli PRIVATE LAYERTRACE_VERSION="${PROJECT_VERSION}")

# The page and its chart library are part of the program, so that a report needs no other file.
find_file(D3_SCRIPT d3.min.js PATHS /usr/share/nodejs/d3/dist /usr/lib/nodejs/d3/dist REQUIRED)
find_file(D3_LICENSE NAMES copyright LICENSE PATHS /usr/share/doc/node-d3 ${D3_SCRIPT}/../.. NO_DEFAULT_PATH REQUIRED)
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS html/page/*)
set(embed_page ${PROJECT_SOURCE_DIR}/tools/cmake/embed_page.cmake)
add_custom_command(OUTPUT page_assets.cpp DEPENDS ${page_files} ${D3_SCRIPT} ${embed_page}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/html/page -DD3_SCRIPT=${D3_SCRIPT}
          -DD3_LICENSE=${D3_LICENSE} -DOUTPUT=page_assets.cpp -P ${embed_page})
target_sources(analyzer_html PRIVATE page_assets.cpp)

# Most of a file's time to compile or to lint goes to these, so they are parsed once.
file(CONFIGURE OUTPUT common_headers.cpp CONTENT "")
add_library(common_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/common_headers.cpp)
target_link_libraries(common_headers PRIVATE fmt::fmt tsl::robin_map)
target_precompile_headers(common_headers PRIVATE <fmt/format.h> <fmt/ranges.h> <tsl/robin_map.h> <algorithm> <array>
  <charconv> <cmath> <deque> <filesystem> <functional> <map> <memory> <numeric> <optional> <queue> <set> <span> <string>
  <unordered_map> <variant> <vector>)
get_directory_property(folders BUILDSYSTEM_TARGETS)
list(FILTER folders INCLUDE REGEX ^analyzer_)
foreach(folder IN LISTS folders)
  target_precompile_headers(${folder} REUSE_FROM common_headers)
endforeach()

add_executable(layertrace main.cpp)
target_link_libraries(layertrace PRIVATE analyzer_cli)
set_target_properties(layertrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_subdirectory(launch/witness)
