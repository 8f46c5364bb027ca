# Writes OUTPUT, which defines the texts of analyzer/html/assets.h from the files in FOLDER and from D3.
function(read_all result pattern)
  file(GLOB_RECURSE paths ${FOLDER}/${pattern})
  foreach(path ${paths})
    file(READ ${path} part)
    string(APPEND whole "${part}\n")
  endforeach()
  set(${result} "${whole}" PARENT_SCOPE)
endfunction()

read_all(style *.css)
read_all(script *.js)
file(READ ${D3_SCRIPT} library)
file(READ ${D3_LICENSE} license)
string(REPLACE "\n" "\n// " license "${license}")
file(WRITE ${OUTPUT} "#include \"analyzer/html/assets.h\"

using namespace std::string_view_literals;
const std::string_view layertrace::html::kStyle = R\"embedded(${style})embedded\"sv;
const std::string_view layertrace::html::kScript = R\"embedded('use strict';\n${script}start();)embedded\"sv;
const std::string_view layertrace::html::kChartLibrary = R\"embedded(// ${license}\n${library})embedded\"sv;
")
