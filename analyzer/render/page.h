#pragma once

#include <cstddef>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace layertrace::render {

enum class Style { kPlain, kStrong, kFaint, kWarning, kError };

struct Terminal {
  bool is_screen = false;
  bool colour = false;
  bool unicode = false;
  std::size_t width = 120;
};

/// Columns of text. One of them is cut to fit the page.
struct Grid {
  struct Heading {
    std::string text;
    bool is_numeric = false;
  };
  struct Line {
    std::vector<std::string> cells;
    Style style = Style::kPlain;
    double bar = 0;  // from 0 to 1
  };

  std::vector<Heading> headings;
  std::vector<Line> lines;
  std::size_t flexible_column = 0;
  std::string bar_heading;  // bars are drawn if there is one, and room
};

/// Text for a terminal. Everything passes through `printable`, so callers hand it names as they are.
class Page {
 public:
  Page(std::ostream& out, Terminal terminal) : out_(out), terminal_(terminal) {}

  virtual ~Page() = default;

  virtual void heading(std::string_view text);

  /// Wrapped at spaces.
  virtual void paragraph(std::string_view text, Style style = Style::kPlain, std::size_t indent = 2);

  /// On one line, cut to fit.
  virtual void line(std::string_view text, Style style = Style::kPlain, std::size_t indent = 2);

  virtual void grid(const Grid& grid);
  std::size_t width() const { return terminal_.width; }
  void gap() { out_ << '\n'; }

  /// Says how many of `total` things are not among the `shown`, if any, and how to see them.
  virtual void more(std::size_t total, std::size_t shown, std::string_view noun, std::string_view how);

  /// Whether the grid would wrap on this terminal. Never, for a pipe or a file.
  bool is_too_wide(const Grid& grid) const;

 private:
  std::string bar(double fraction, std::size_t length) const;
  void write(std::string_view clean, Style style, std::size_t indent);

  std::ostream& out_;
  Terminal terminal_;
  bool started_ = false;
};

}  // namespace layertrace::render
