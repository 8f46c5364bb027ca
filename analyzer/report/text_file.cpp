#include "analyzer/report/text_file.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "analyzer/model/error.h"

namespace layertrace::report {
namespace {

// Not by iconv, which loads these from modules that a small system lacks. Each is empty unless all of it converts.

std::string from_utf16(std::string_view bytes) {
  if (bytes.size() % 2 != 0) return {};
  const std::size_t high = bytes.starts_with("\xFE") ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 0; at < bytes.size(); at += 2)
    units += static_cast<char16_t>(std::uint8_t(bytes[at + high]) << 8U | std::uint8_t(bytes[at + 1 - high]));
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    return {};
  }
}

std::string from_windows_1252(std::string_view bytes) {
  // The rest is as in Unicode. A question mark stands for a byte that has no meaning.
  constexpr std::u16string_view kFrom80 = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  std::string text;
  for (const std::uint8_t byte : bytes) {
    const char16_t letter = byte >= 0x80 && byte < 0xA0 ? kFrom80[byte - 0x80] : byte;
    if (letter == '?' && byte != '?') return {};
    utf8::append(letter, text);
  }
  return text;
}

std::string text_of(const std::filesystem::path& path) {
  constexpr std::size_t kLargest = 1U << 20U;
  std::ifstream file(path, std::ios::binary);
  std::string bytes(kLargest, '\0');
  file.read(bytes.data(), kLargest);
  if (!file.eof())
    throw Error("cannot read {}: {}", path.string(), file ? "it is larger than 1 MiB" : describe_errno(errno));
  bytes.resize(file.gcount());
  return decode_text(bytes, path.string());
}

}  // namespace

std::string decode_text(const std::string& bytes, std::string_view name) {
  const bool is_wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  std::string text = is_wide ? from_utf16(bytes) : utf8::is_valid(bytes) ? bytes : from_windows_1252(bytes);
  if ((text.empty() && bytes.size() > 2) || text.find('\0') != std::string::npos) throw Error("{} is not text", name);
  for (const std::string_view invisible : {"\uFEFF", "\u200B", "\u00A0"}) {
    for (std::size_t at = 0; (at = text.find(invisible, at)) != std::string::npos;)
      text.replace(at, invisible.size(), invisible == "\u00A0" ? " " : "");
  }
  for (std::size_t at = 0; (at = text.find('\r', at)) != std::string::npos;)
    text.replace(at, 1, text[at + 1] == '\n' ? "" : "\n");
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\x1A";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<TextLine> read_lines(const std::filesystem::path& path) {
  const std::string text = text_of(path);
  std::vector<TextLine> lines;
  std::size_t number = 1;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1, ++number) {
    end = std::min(text.find('\n', start), text.size());
    std::string_view line = trimmed(std::string_view(text).substr(start, end - start));
    line = trimmed(line.substr(0, line.starts_with('#') ? 0 : std::min(line.find(" #"), line.find("\t#"))));
    if (!line.empty()) lines.push_back({number, std::string(line)});
  }
  return lines;
}

}  // namespace layertrace::report
