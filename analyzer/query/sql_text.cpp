#include "analyzer/query/sql_text.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "analyzer/model/words.h"
#include "analyzer/query/sql_error.h"

namespace layertrace::query {
namespace {

/// The bytes of the blank with which the text begins, if it does. Browsers and editors add the longer ones.
std::size_t blank_at(std::string_view text) {
  constexpr std::array<std::string_view, 11> kBlanks{" ",    "\t",     "\n",     "\r",     "\f",    "\v",
                                                     "\x1A", "\uFEFF", "\u00A0", "\u200B", "\u202F"};
  for (const std::string_view blank : kBlanks) {
    if (text.starts_with(blank)) return blank.size();
  }
  return 0;
}

bool is_in_word(std::string_view rest) {
  const auto letter = static_cast<unsigned char>(rest.front());
  return std::isalnum(letter) != 0 || letter == '_' || (letter >= 0x80 && blank_at(rest) == 0);
}

std::size_t token_size(std::string_view text) {
  if (std::string_view("'\"`[").find(text[0]) != std::string_view::npos) {
    const char quote = text[0] == '[' ? ']' : text[0];
    std::size_t end = text.find(quote, 1);
    while (end < text.size() - 1 && text[end + 1] == quote) end = text.find(quote, end + 2);
    return std::min(end, text.size() - 1) + 1;
  }
  std::size_t size = 0;
  while (size < text.size() && is_in_word(text.substr(size))) ++size;
  return std::max<std::size_t>(size, 1);
}

/// What lies between two tokens, with only spaces and line feeds for blanks.
std::string plain_gap(std::string_view gap) {
  std::string plain;
  while (!gap.empty()) {
    const std::size_t blank = blank_at(gap);
    const bool ends_line = gap[0] == '\n' || gap[0] == '\r';
    if (!gap.starts_with("\r\n")) plain += ends_line ? '\n' : blank != 0 ? ' ' : gap[0];
    gap.remove_prefix(std::max<std::size_t>(blank, 1));
  }
  return plain;
}

}  // namespace

std::string Token::name() const {
  const bool is_quoted = text.size() > 1 && (text[0] == '"' || text[0] == '`' || text[0] == '[');
  return lower_case(is_quoted ? text.substr(1, text.size() - 2) : text);
}

std::vector<Token> tokens_of(std::string_view sql) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; at < sql.size();) {
    const std::string_view rest = sql.substr(at);
    if (const std::size_t blank = blank_at(rest); blank != 0) {
      at += blank;
    } else if (rest.starts_with("--")) {
      at = sql.find_first_of("\r\n", at);
    } else if (rest.starts_with("/*")) {
      at = std::min(sql.find("*/", at + 2), sql.size()) + 2;
    } else {
      tokens.push_back({rest.substr(0, token_size(rest)), at});
      at += tokens.back().text.size();
    }
  }
  return tokens;
}

SqlText tidy_sql(std::string_view pasted) {
  if (pasted.starts_with("\uFEFF")) pasted.remove_prefix(std::string_view("\uFEFF").size());
  std::vector<Token> tokens = tokens_of(pasted);
  while (!tokens.empty() && tokens.back().text == ";") tokens.pop_back();
  if (tokens.empty()) throw SqlError("the query is empty", "", {}, "try 'SELECT * FROM tables'");

  SqlText sql;
  std::size_t end = 0;
  std::size_t first = 0;
  std::optional<std::size_t> semicolon;
  int depth = 0;
  for (const Token& token : tokens) {
    sql.text += plain_gap(pasted.substr(end, token.offset - end));
    if (end == 0) first = sql.text.size();
    end = token.offset + token.text.size();
    const std::string word = lower_case(token.text);
    depth += word == "(" ? 1 : word == ")" ? -1 : 0;
    sql.has_union = sql.has_union || word == "union";
    sql.has_limit = sql.has_limit || (word == "limit" && depth == 0);
    if (word == ";" && !semicolon) semicolon = sql.text.size();
    // A column of several tables, and a keyword that no query has a use for.
    sql.text += word == "index" ? "\"index\"" : token.text;
  }

  const std::string verb = lower_case(tokens.front().text);
  if (verb != "select" && verb != "with" && verb != "values") {
    throw SqlError("a query begins with SELECT, WITH or VALUES", sql.text, first,
                   "it can only read. Give it whole, in quotes, as the last argument");
  }
  if (semicolon) throw SqlError("there is more than one statement", sql.text, semicolon, "run one at a time");
  return sql;
}

}  // namespace layertrace::query
