#pragma once

#include <string>
#include <vector>

namespace layertrace::cli {

/// At least one line. A word that is wider than `width` stays whole.
std::vector<std::string> wrap(const std::string& text, std::size_t width);

}  // namespace layertrace::cli
