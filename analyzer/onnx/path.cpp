#include "analyzer/onnx/path.h"

#include <algorithm>

namespace layertrace::onnx {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

Path split(std::string_view name, char separator) {
  constexpr std::size_t kMostParts = 64;  // each gets a name that repeats all those before it
  Path parts;
  while (!name.empty()) {
    const std::size_t end = parts.size() + 1 == kMostParts ? name.size() : std::min(name.find(separator), name.size());
    if (end != 0) parts.emplace_back(name.substr(0, end));
    name.remove_prefix(std::min(end + 1, name.size()));
  }
  return parts;
}

}  // namespace

Path split_at_slashes(std::string_view name) { return split(name, '/'); }

Path split_at_dots(std::string_view name) {
  Path path;
  for (std::string& part : split(name, '.')) {
    if (!path.empty() && std::ranges::all_of(part, is_digit)) {
      path.back().append(".").append(part);
    } else {
      path.push_back(std::move(part));
    }
  }
  return path;
}

Path common_start(const Path& one, const Path& other) { return {one.begin(), std::ranges::mismatch(one, other).in1}; }

Path block_of(const Path& path) {
  const auto is_numbered = [](std::string_view part) {
    const std::size_t before = part.find_last_not_of("0123456789");
    return before != part.size() - 1 &&
           (before == std::string_view::npos || part[before] == '.' || part[before] == '_');
  };
  return {path.begin(), std::find_if(path.rbegin(), path.rend(), is_numbered).base()};
}

Path between(const Path& before, const Path& after) {
  return std::max(common_start(before, after), block_of(before));  // both begin `before`, so this is the longer
}

}  // namespace layertrace::onnx
