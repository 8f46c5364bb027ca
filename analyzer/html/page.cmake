add_folder(analyzer/closeup USES analyzer_report PRIVATE analyzer_analysis analyzer_symbols)
add_folder(analyzer/html USES analyzer_table PRIVATE analyzer_render ZLIB::ZLIB)
target_link_libraries(analyzer_cli PRIVATE analyzer_closeup analyzer_html)

# The page and its chart library are part of the program, so that a report needs no other file.
find_file(D3_SCRIPT d3.min.js PATHS /usr/share/nodejs/d3/dist /usr/lib/nodejs/d3/dist REQUIRED)
find_file(D3_LICENSE NAMES copyright LICENSE PATHS /usr/share/doc/node-d3 ${D3_SCRIPT}/../.. NO_DEFAULT_PATH REQUIRED)
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS html/page/*)
set(embed_page ${PROJECT_SOURCE_DIR}/tools/cmake/embed_page.cmake)
add_custom_command(OUTPUT page_assets.cpp DEPENDS ${page_files} ${D3_SCRIPT} ${embed_page}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/html/page -DD3_SCRIPT=${D3_SCRIPT}
          -DD3_LICENSE=${D3_LICENSE} -DOUTPUT=page_assets.cpp -P ${embed_page})
target_sources(analyzer_html PRIVATE page_assets.cpp)
