#include "analyzer/export/json_text.h"

#include "analyzer/export/text.h"

namespace layertrace::exports {
namespace {

/// Takes a whole number, or an array of what this takes, from the front.
bool take_numbers(std::string_view& json, int depth = 0) {
  constexpr int kDeepest = 8;
  const auto take = [&](char letter) { return json.starts_with(letter) && (json.remove_prefix(1), true); };
  if (depth < kDeepest && take('[')) {
    if (take(']')) return true;
    while (take_numbers(json, depth + 1)) {
      if (!take(',')) return take(']');
    }
    return false;
  }
  take('-');
  if (take('0')) return true;
  const std::size_t digits = std::min(json.find_first_not_of("0123456789"), json.size());
  json.remove_prefix(digits);
  return digits != 0;
}

}  // namespace

void append_json(std::string& out, std::string_view text) {
  out += '"';
  if (std::ranges::all_of(text, [](char letter) { return is_plain(letter) && letter != '"' && letter != '\\'; })) {
    out += text;
  } else {
    for (const char letter : as_text(text)) {
      if (letter == '"' || letter == '\\' || letter == '\n' || letter == '\t') out += '\\';
      out += letter == '\n' ? 'n' : letter == '\t' ? 't' : letter;
    }
  }
  out += '"';
}

void append_json(std::string& out, std::int64_t number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

void append_json(std::string& out, double number) { out += fmt::format("{}", number); }

void append_json(std::string& out, Argument::Words words) {
  out += '[';
  for (std::size_t start = 0, end = 0; start <= words.text.size(); start = end + 1) {
    end = std::min(words.text.find(',', start), words.text.size());
    if (start != 0) out += ',';
    append_json(out, words.text.substr(start, end - start));
  }
  out += ']';
}

void append_json(std::string& out, Argument::Numbers numbers) {
  std::string_view rest = numbers.json;
  if (!take_numbers(rest) || !rest.empty()) return append_json(out, numbers.json);
  out += numbers.json;
}

void append_microseconds(std::string& out, Nanos time) {
  time = std::max<Nanos>(time, 0);
  append_json(out, time / 1000);
  out += '.';
  for (const Nanos place : {100, 10, 1}) out += static_cast<char>('0' + time / place % 10);
}

}  // namespace layertrace::exports
