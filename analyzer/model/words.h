#pragma once

// For telling what something is from the words in its name.

#include <initializer_list>
#include <string>
#include <string_view>

namespace layertrace {

std::string lower_case(std::string_view text);

/// Whether any of the parts occurs in the text, even inside a word.
bool has_any(std::string_view text, std::initializer_list<std::string_view> parts);

/// The same for a long list, which has spaces between its parts.
bool has_any_listed(std::string_view text, std::string_view list);

}  // namespace layertrace
