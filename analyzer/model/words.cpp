#include "analyzer/model/words.h"

#include <algorithm>
#include <cctype>

namespace layertrace {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

bool has_any_listed(std::string_view text, std::string_view list) {
  for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
    end = std::min(list.find(' ', start), list.size());
    if (text.find(list.substr(start, end - start)) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace layertrace
