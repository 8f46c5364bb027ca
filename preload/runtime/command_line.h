#pragma once

#include <string_view>

#include "preload/sys/text.h"

namespace layertrace::runtime {

/// Joins NUL-separated arguments with spaces, with *** for what looks like a secret: the value of an option or
/// variable named like one, the credentials in a URL, and well-known kinds of token.
void mask_command_line(std::string_view arguments, sys::Text& out);

}  // namespace layertrace::runtime
