#pragma once

// What must be known of a query's text before SQLite reads it.

#include <string>
#include <string_view>
#include <vector>

namespace layertrace::query {

/// A word, something quoted, or one other character.
struct Token {
  /// In lower case, and without the quotes of a name.
  std::string name() const;

  std::string_view text;
  std::size_t offset;
};

/// Without blanks and comments.
std::vector<Token> tokens_of(std::string_view sql);

struct SqlText {
  std::string text;
  bool has_union = false;
  bool has_limit = false;  // on the whole, not on a part
};

/// Takes out what pasting adds. Throws SqlError unless it is one statement that begins as a query does.
SqlText tidy_sql(std::string_view pasted);

}  // namespace layertrace::query
