set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
foreach(name events symbols)
  add_custom_command(OUTPUT ${generated}/${name}_generated.h
    COMMAND ${FLATC} --cpp --scoped-enums -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.fbs
    DEPENDS ${name}.fbs)
  list(APPEND headers ${generated}/${name}_generated.h)
endforeach()
add_custom_target(schema_headers DEPENDS ${headers})

add_library(schema_flatbuffers INTERFACE)
target_include_directories(schema_flatbuffers SYSTEM INTERFACE ${generated} ${FLATBUFFERS_INCLUDE_DIR})
add_dependencies(schema_flatbuffers schema_headers)

add_folder(schema PRIVATE freestanding schema_flatbuffers ${ZSTD_ARCHIVE})
target_include_directories(schema SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
