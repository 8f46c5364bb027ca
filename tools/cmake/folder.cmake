# add_folder(FOLDER [USES target...] [PRIVATE target...])
#
# Makes a library of a folder's sources, named after its path: analyzer/model becomes analyzer_model. Its include
# path shows that folder alone, so including a header of a folder that is not in USES fails the build.
function(add_folder folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  string(REPLACE "/" "_" target ${folder})
  set(view ${PROJECT_BINARY_DIR}/include/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)

  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${view})
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# Code that runs inside the traced program may not need a C++ runtime or dynamic TLS (see preload/README.md).
add_library(freestanding INTERFACE)
target_compile_options(freestanding INTERFACE
  -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -ftls-model=initial-exec -fasynchronous-unwind-tables -ffunction-sections -fdata-sections -fno-plt
  -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
