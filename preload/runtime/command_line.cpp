#include "preload/runtime/command_line.h"

#include <algorithm>
#include <array>

namespace layertrace::runtime {
namespace {

using namespace std::string_view_literals;
using sys::before;
using sys::from;

constexpr std::string_view kMask = "***";
constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kQuotes = "\"'";
constexpr std::size_t kNotFound = std::string_view::npos;

bool is_in_name(char letter) {
  const int small = letter | 0x20;
  return (small >= 'a' && small <= 'z') || (letter >= '0' && letter <= '9') || letter == '_' || letter == '-';
}

std::string_view leading_name(std::string_view text) {
  return before(text, std::ranges::find_if_not(text, is_in_name) - text.begin());
}

std::string_view after(std::string_view text, std::string_view letters) {
  return from(text, text.find_first_not_of(letters));
}

bool equals_any_case(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, [](char mixed, char small) { return (mixed | 0x20) == small; });
}

/// By the ending, so that --api-key is one and --max-tokens is not.
bool names_a_secret(std::string_view name) {
  constexpr std::array kEndings{"token"sv,      "key"sv,         "keys"sv,          "secret"sv,     "secrets"sv,
                                "password"sv,   "passwd"sv,      "pass"sv,          "auth"sv,       "cookie"sv,
                                "credential"sv, "credentials"sv, "authorization"sv, "passphrase"sv, "signature"sv};
  return equals_any_case(after(name, "-"), "pwd") || equals_any_case(name, "sig") ||
         std::ranges::any_of(kEndings, [&](std::string_view ending) {
           return equals_any_case(from(name, name.size() - ending.size()), ending);
         });
}

bool is_a_scheme(std::string_view name) { return equals_any_case(name, "bearer") || equals_any_case(name, "basic"); }

/// The length of the well-known kind of token that `text` begins with, or zero.
std::size_t token_length(std::string_view text) {
  constexpr std::array kPrefixes{"hf_"sv,   "sk-"sv,    "sk_live_"sv,    "ghp_"sv,   "gho_"sv,
                                 "ghs_"sv,  "AKIA"sv,   "github_pat_"sv, "glpat-"sv, "xoxb-"sv,
                                 "xoxp-"sv, "nvapi-"sv, "ASIA"sv,        "AIza"sv,   "eyJ"sv};
  constexpr std::size_t kShortestToken = 20;
  if (text.starts_with("-----BEGIN")) return text.size();
  if (std::ranges::none_of(kPrefixes, [&](std::string_view prefix) { return text.starts_with(prefix); })) return 0;
  std::size_t length = leading_name(text).size();
  if (length < kShortestToken || from(text, length).starts_with('/')) return 0;
  while (from(text, length).starts_with('.')) length += 1 + leading_name(from(text, length + 1)).size();
  return length;
}

/// Copies one argument, which may be a script, a header, a URL or JSON.
class Masker {
 public:
  Masker(std::string_view argument, sys::Text& out) : rest_(argument), size_(argument.size()), out_(out) {}

  void run() {
    while (!rest_.empty()) {
      const std::string_view name = leading_name(rest_);
      if (const std::size_t token = previous_ == '/' ? 0 : token_length(rest_); token != 0) {
        mask(token);
      } else if (rest_.starts_with("://")) {
        copy(3);
        mask_credentials();
      } else if (name.empty()) {
        copy(1);
      } else {
        const bool is_first = rest_.size() == size_;
        copy(name.size());
        mask_value_of(name, is_first);
      }
    }
  }

 private:
  void copy(std::size_t length) {
    for (const char letter : before(rest_, length)) {
      const bool is_blank = kBlanks.find(letter) != kNotFound;
      if (!is_blank || previous_ != ' ') out_ << (is_blank ? " "sv : std::string_view(&letter, 1));
      previous_ = is_blank ? ' ' : letter;
    }
    rest_ = from(rest_, length);
  }

  void copy_up_to(std::string_view tail) { copy(rest_.size() - tail.size()); }

  void mask(std::size_t length) {
    if (length != 0 && !rest_.empty()) out_ << kMask;
    rest_ = from(rest_, length);
    previous_ = '*';
  }

  /// A password may hold a slash, if there is a colon before it that no port follows.
  void mask_credentials() {
    const std::string_view url = before(rest_, rest_.find_first_of(kBlanks));
    const std::string_view authority = before(url, url.find('/'));
    const std::size_t colon = authority.rfind(':');
    const bool is_cut = colon != kNotFound && !after(from(authority, colon + 1), "0123456789").empty();
    const std::size_t at = (authority.find('@') == kNotFound && is_cut ? url : authority).rfind('@');
    if (at != kNotFound) mask(at);
  }

  void mask_value_of(std::string_view name, bool begins_argument) {
    const bool follows_blank = rest_.find_first_of(kBlanks) == 0;
    if (follows_blank && (is_a_scheme(name) || (name.starts_with('-') && names_a_secret(name)))) {
      copy_up_to(after(rest_, kBlanks));
      return mask_value(false);
    }
    const std::string_view sign = after(after(rest_, "\\\"'"), kBlanks);
    if (!names_a_secret(name) || sign.find_first_of("=:") != 0 || sign.starts_with("://")) return;
    copy_up_to(after(from(sign, 1), kBlanks));
    // An option's or a header's value fills its argument. After NAME=VALUE a script may go on.
    const bool is_whole = begins_argument && (name.starts_with('-') || sign.starts_with(':'));
    const std::string_view first = leading_name(rest_);
    if (from(rest_, first.size()).starts_with(' ') && (is_a_scheme(first) || equals_any_case(first, "token")))
      copy(first.size() + 1);
    mask_value(is_whole);
  }

  void mask_value(bool to_the_end) {
    if (to_the_end) return mask(rest_.size());
    const std::size_t opening = rest_.starts_with('\\') ? 2 : 1;
    if (from(rest_, opening - 1).find_first_of(kQuotes) != 0) return mask(rest_.find_first_of(kBlanks));
    const std::string_view quote = before(rest_, opening);
    copy(opening);
    std::size_t end = rest_.find(quote);
    while (end != kNotFound && end != 0 && rest_[end - 1] == '\\') end = rest_.find(quote, end + 1);
    mask(end);
  }

  std::string_view rest_;
  std::size_t size_;
  sys::Text& out_;
  char previous_ = ' ';
};

}  // namespace

void mask_command_line(std::string_view arguments, sys::Text& out) {
  out.clear();
  // The start of a word that was cut short may be a secret's, and not look like one.
  if (const std::size_t last = arguments.find_last_of("\0 "sv);
      arguments.size() >= sys::Text::kCapacity && last != kNotFound)
    arguments = before(arguments, last);
  for (std::string_view previous; !arguments.empty();) {
    const std::string_view argument = before(arguments, arguments.find('\0'));
    arguments = from(arguments, argument.size() + 1);
    if (argument.empty()) continue;
    if (!out.empty()) out << " ";
    const bool follows_option = previous.starts_with('-') && previous.find_first_of("= ") == kNotFound;
    const std::size_t colon = argument.find(':');
    if ((follows_option && names_a_secret(previous)) || previous == "Bearer") {
      out << kMask;
    } else if ((previous == "-u" || previous.ends_with("-user")) && follows_option && colon != kNotFound &&
               !from(argument, colon).starts_with("://")) {
      out << before(argument, colon + 1) << kMask;
    } else {
      Masker(argument, out).run();
    }
    previous = argument;
  }
}

}  // namespace layertrace::runtime
