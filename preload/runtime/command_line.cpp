#include "preload/runtime/command_line.h"

#include <algorithm>
#include <array>

namespace layertrace::runtime {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMask = "***";
constexpr std::size_t kNotFound = std::string_view::npos;

bool ends_with_any_case(std::string_view text, std::string_view lower) {
  return text.size() >= lower.size() &&
         std::ranges::equal(sys::from(text, text.size() - lower.size()), lower,
                            [](char mixed, char small) { return (mixed | 0x20) == small; });
}

/// By the ending, so that --api-key is one and --max-tokens is not.
bool names_a_secret(std::string_view name) {
  constexpr std::array kEndings{"token"sv,      "key"sv,         "keys"sv,          "secret"sv,
                                "password"sv,   "passwd"sv,      "pass"sv,          "auth"sv,
                                "credential"sv, "credentials"sv, "authorization"sv, "passphrase"sv};
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return ends_with_any_case(name, ending); });
}

bool holds_a_token(std::string_view word) {
  constexpr std::array kPrefixes{"hf_"sv,    "sk-"sv,   "ghp_"sv, "github_pat_"sv,
                                 "glpat-"sv, "xoxb-"sv, "AKIA"sv, "nvapi-"sv};
  constexpr std::size_t kShortestToken = 20;
  return word.size() >= kShortestToken && word.find('/') == kNotFound &&
         std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
}

/// Appends one word, and returns whether the next is a secret.
bool append_word(std::string_view word, sys::Text& out) {
  if (const std::size_t scheme = word.find("://"); scheme != kNotFound) {
    const std::size_t at = sys::before(word, word.find('/', scheme + 3)).rfind('@');
    if (at != kNotFound && at > scheme) {
      out << sys::before(word, scheme + 3) << kMask;
      word = sys::from(word, at);
    }
  }
  for (std::size_t equals = word.find('='); equals != kNotFound; equals = word.find('=', equals + 1)) {
    if (names_a_secret(sys::before(word, equals)) || holds_a_token(sys::from(word, equals + 1))) {
      out << sys::before(word, equals + 1) << kMask;
      return false;
    }
  }
  out << (holds_a_token(word) ? kMask : word);
  return word == "Bearer" || (word.starts_with('-') && word.find('=') == kNotFound && names_a_secret(word)) ||
         (word.ends_with(':') && names_a_secret(sys::before(word, word.size() - 1)));
}

}  // namespace

void mask_command_line(std::string_view arguments, sys::Text& out) {
  out.clear();
  // Splits at blanks too, for the script in `sh -c`. A secret that begins an argument runs to that argument's end.
  bool secret = false;
  bool begins_argument = true;
  while (!arguments.empty()) {
    const std::string_view separators = secret && begins_argument ? "\0"sv : "\0 \t\n"sv;
    const std::string_view word = sys::before(arguments, arguments.find_first_of(separators));
    if (!word.empty()) {
      if (!out.empty()) out << " ";
      if (secret && word != "Bearer" && word != "Basic") {
        out << kMask;
        secret = false;
      } else {
        secret = append_word(word, out) || secret;
      }
    }
    begins_argument = sys::from(arguments, word.size()).starts_with('\0');
    arguments = sys::from(arguments, word.size() + 1);
  }
}

}  // namespace layertrace::runtime
