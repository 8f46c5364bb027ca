#pragma once

// Defined by embed_page.cmake.

#include <string_view>

namespace layertrace::html {

extern const std::string_view kStyle;
extern const std::string_view kScript;
extern const std::string_view kChartLibrary;

}  // namespace layertrace::html
