#include "analyzer/derive/numbered_name.h"

#include <charconv>

namespace layertrace::derive {

std::optional<NumberedName> split_number(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t last = name.find_last_of(kDigits);
  if (last == std::string_view::npos) return {};
  const std::size_t first = name.find_last_not_of(kDigits, last) + 1;
  NumberedName split{std::string(name.substr(0, first)).append("*").append(name.substr(last + 1)), 0};
  if (std::from_chars(&name[first], &name[last] + 1, split.number).ec != std::errc()) return {};
  return split;
}

}  // namespace layertrace::derive
