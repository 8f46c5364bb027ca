#pragma once

// Names come from the traced program, and may hold anything.

#include <string>
#include <string_view>

namespace layertrace::render {

/// Valid UTF-8 that cannot steer a terminal: control characters, direction overrides and invalid bytes become \xNN.
/// The ASCII characters in `kept` pass unchanged.
std::string printable(std::string_view text, std::string_view kept = "");

/// The columns that printable text takes on a terminal.
std::size_t width_of(std::string_view text);

/// Printable text cut to a width, with "..." for its middle.
std::string fit(std::string_view text, std::size_t width);

}  // namespace layertrace::render
