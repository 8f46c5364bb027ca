#pragma once

#include <string>
#include <string_view>

namespace layertrace {

/// A symbol as its source spells it, without the suffix of a compiler's clone, such as .cold or .isra.0.
std::string demangle(std::string_view symbol);

}  // namespace layertrace
