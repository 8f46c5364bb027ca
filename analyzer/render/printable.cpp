#include "analyzer/render/printable.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <clocale>
#include <cwchar>

namespace layertrace::render {
namespace {

struct Character {
  char32_t point;
  std::size_t bytes;
  bool valid;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1, true};
  const Character invalid{lead, 1, false};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return invalid;
  char32_t point = lead & 0x7FU >> bytes;
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return invalid;
    point = point << 6U | (next & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kLowest{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = point >= 0xD800 && point <= 0xDFFF;
  return point < kLowest[bytes] || point > 0x10FFFF || is_surrogate ? invalid : Character{point, bytes, true};
}

bool is_control(char32_t point) {
  return point < 0x20 || (point >= 0x7F && point <= 0x9F) || (point >= 0x2028 && point <= 0x202E) ||
         (point >= 0x2066 && point <= 0x2069);
}

std::size_t width_of(char32_t point) {
  static const locale_t kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (point < 0x80 || kUnicode == nullptr) return 1;
  const locale_t previous = uselocale(kUnicode);
  const int width = wcwidth(static_cast<wchar_t>(point));
  uselocale(previous);
  return width < 0 ? 1 : width;
}

/// The bytes in the longest prefix that is no wider than `width`.
std::size_t prefix_bytes(std::string_view text, std::size_t width) {
  std::size_t at = 0;
  for (std::size_t used = 0; at < text.size(); at += first_character(text.substr(at)).bytes) {
    used += width_of(first_character(text.substr(at)).point);
    if (used > width) break;
  }
  return at;
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept) {
  std::string out;
  while (!text.empty()) {
    const Character character = first_character(text);
    const std::string_view bytes = text.substr(0, character.bytes);
    if (character.valid && (!is_control(character.point) || kept.find(bytes) != std::string_view::npos)) {
      out += bytes;
    } else {
      for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    text.remove_prefix(character.bytes);
  }
  return out;
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  for (; !text.empty(); text.remove_prefix(first_character(text).bytes)) width += width_of(first_character(text).point);
  return width;
}

std::string fit(std::string_view text, std::size_t width) {
  constexpr std::string_view kGap = "...";
  const std::size_t whole = width_of(text);
  if (whole <= width || width <= kGap.size()) return std::string(text);
  // The end of a path or a name tells more than its start.
  const std::size_t head = (width - kGap.size()) / 3;
  const std::size_t tail = width - kGap.size() - head;
  return fmt::format("{}{}{}", text.substr(0, prefix_bytes(text, head)), kGap,
                     text.substr(prefix_bytes(text, whole - tail)));
}

}  // namespace layertrace::render
