#pragma once

// Reading the text of /proc and /sys.

#include <cstdint>
#include <optional>
#include <string_view>

#include "preload/sys/text.h"

namespace layertrace::sys {

/// Removes the first line of `text`, and returns it without its newline.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = before(text, text.find('\n'));
  text = from(text, line.size() + 1);
  return line;
}

/// Removes the first field of `line`, and returns it.
inline std::string_view take_field(std::string_view& line, char ending = ' ') {
  line = sys::from(line, line.find_first_not_of(' '));
  const std::string_view field = sys::before(line, line.find(ending));
  line = sys::from(line, field.size() + 1);
  return field;
}

/// For digits that need no checking, in lower case.
inline std::uint64_t number_in(std::string_view digits, unsigned base) {
  std::uint64_t number = 0;
  for (const char digit : digits) number = number * base + (digit >= 'a' ? digit - 'a' + 10 : digit - '0');
  return number;
}

/// The whole number that follows any blanks. None if there is none, or it is too large.
inline std::optional<std::int64_t> leading_number(std::string_view text) {
  text = from(text, text.find_first_not_of(" \t"));
  text = before(text, text.find_first_not_of("0123456789"));
  if (text.empty()) return {};
  std::int64_t number = 0;
  for (const char digit : text) {
    if (__builtin_mul_overflow(number, 10, &number) || __builtin_add_overflow(number, digit - '0', &number)) return {};
  }
  return number;
}

/// The number on the first line that begins with `key`.
inline std::optional<std::int64_t> number_after(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    if (const std::string_view line = take_line(text); line.starts_with(key))
      return leading_number(from(line, key.size()));
  }
  return {};
}

}  // namespace layertrace::sys
