#include "analyzer/model/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace layertrace {

std::string demangle(std::string_view symbol) {
  // Go and other languages have dots in their names, so only the known suffixes go.
  for (const std::string_view suffix :
       {".cold", ".isra.", ".constprop.", ".part.", ".lto_priv.", ".localalias", ".llvm."}) {
    const std::size_t at = symbol.find(suffix);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = symbol.substr(at + suffix.size());
    if (suffix.ends_with('.') || rest.empty() || rest.starts_with('.')) symbol = symbol.substr(0, at);
  }
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;  // or a C function called `f` would come out as the type `float`
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return readable ? readable.get() : name;
}

}  // namespace layertrace
