// Chrome traces, with one event on each line. Most changes leave the JSON valid, so that they reach the analyses.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <vector>

#include "dice.h"
#include "harness.h"

namespace layertrace::fuzz {
namespace {

using Lines = std::vector<std::string>;
constexpr std::size_t kNowhere = std::string::npos;

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

/// Where the value of a member lies in a line, if the line has it.
std::pair<std::size_t, std::size_t> value_of(const std::string& line, const std::string& key) {
  const std::size_t found = line.find(key);
  if (found == kNowhere) return {kNowhere, 0};
  const std::size_t start = found + key.size();
  std::size_t end = start;
  bool is_quoted = false;
  for (int depth = 0; end < line.size(); ++end) {
    const char letter = line[end];
    is_quoted = is_quoted != (letter == '"');
    if (is_quoted) continue;
    if (depth == 0 && (letter == ',' || letter == '}')) break;
    depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
  }
  return {start, end - start};
}

/// With its quotes and colon. Empty if the line has none.
std::string pick_key(const std::string& line, Dice& dice) {
  std::vector<std::string> keys;
  for (std::size_t end = line.find("\": ", 1); end != kNowhere; end = line.find("\": ", end + 1)) {
    const std::size_t start = line.rfind('"', end - 1);
    if (start != kNowhere) keys.push_back(line.substr(start, end + 3 - start));
  }
  return keys.empty() ? "" : dice.among(keys);
}

std::string changed(const std::string& value, Dice& dice) {
  static constexpr std::array kOddValues{
      "null", "[]", "{}", "\"\"", "1e400", "-0.0001", "NaN", "[[-1]]", "4611686018427387.8", "36028797018963.9"};
  if (dice.one_in(12)) return dice.among(kOddValues);
  if (value.size() > 1 && value.front() == '"') return '"' + dice.text(value.substr(1, value.size() - 2)) + '"';
  if (value.starts_with('[') || value.starts_with('{')) return dice.text(value);
  return std::to_string(static_cast<std::int64_t>(dice.number(std::strtoll(value.c_str(), nullptr, 10))));
}

void change_member(Lines& lines, std::size_t at, Dice& dice) {
  const std::string key = pick_key(lines[at], dice);
  if (key.empty()) return;
  const auto [start, length] = value_of(lines[at], key);
  const std::string old = lines[at].substr(start, length);
  const std::string& other = dice.among(lines);
  const auto [other_start, other_length] = value_of(other, key);
  const std::string value =
      other_start != kNowhere && dice.one_in(3) ? other.substr(other_start, other_length) : changed(old, dice);
  const std::size_t end = dice.one_in(3) ? lines.size() : at + 1;
  const bool only_equal_ones = dice.one_in(2);
  for (std::string& line : std::span(lines).subspan(at, end - at)) {
    const auto [from, size] = value_of(line, key);
    if (from != kNowhere && (!only_equal_ones || line.compare(from, size, old) == 0)) line.replace(from, size, value);
  }
}

std::string mutate(std::string_view text, Dice& dice) {
  Lines lines = lines_of(text);
  if (lines.size() < 3 || dice.one_in(10)) return "";
  for (std::size_t left = dice.changes(); left > 0; --left) {
    const std::size_t at = dice.below(lines.size());
    const auto first = lines.begin() + static_cast<std::ptrdiff_t>(at);
    const auto last = first + static_cast<std::ptrdiff_t>(dice.below(std::min<std::size_t>(lines.size() - at, 12)));
    if (dice.one_in(8)) {
      lines.erase(first, last);
    } else if (dice.one_in(10)) {
      const Lines run(first, last);
      lines.insert(first, run.begin(), run.end());
    } else if (dice.one_in(30)) {
      *first = Dice::bytes(*first);
    } else {
      change_member(lines, at, dice);
    }
  }
  std::string mutant;
  for (const std::string& line : lines) mutant += line;
  return mutant;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  report_on("input.json", text_of(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  Dice dice(seed);
  return hand_over(mutate(text_of(data, size), dice), data, size, most);
}

}  // namespace layertrace::fuzz
