#include "analyzer/cli/wrap.h"

#include <sstream>

namespace layertrace::cli {

std::vector<std::string> wrap(const std::string& text, std::size_t width) {
  std::vector<std::string> lines(1);
  std::istringstream words(text);
  for (std::string word; std::getline(words, word, ' ');) {
    if (!lines.back().empty() && lines.back().size() + 1 + word.size() > width) lines.emplace_back();
    lines.back() += lines.back().empty() ? word : ' ' + word;
  }
  return lines;
}

}  // namespace layertrace::cli
