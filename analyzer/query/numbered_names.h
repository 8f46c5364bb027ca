#pragma once

#include <map>

#include "analyzer/derive/range_names.h"
#include "analyzer/derive/range_tree.h"

namespace layertrace::query {

/// The names of open ranges such as "request 17", whose nodes have lost the number.
class NumberedNames {
 public:
  explicit NumberedNames(const Catalog& catalog) : catalog_(catalog) {}

  void begin(const RangeBegin& range) {
    const std::string& domain = catalog_[range.domain];
    const std::string& name = catalog_[range.name];
    if (domain == kModuleDomain || domain == kPassDomain || name.find_first_of("0123456789") == std::string::npos)
      return;
    if (std::string label = derive::without_call_number(name); label != name)
      open_.emplace(range.time, Open{range.thread, name, std::move(label)});
  }

  std::string_view end(const derive::RangeClosed& range, std::string_view label) {
    const auto [first, last] = open_.equal_range(range.start);
    auto innermost = last;
    int candidates = 0;
    for (auto entry = first; entry != last; ++entry) {
      const Open& open = entry->second;
      if (range.thread.value_or(open.thread) != open.thread || (open.label != label && open.name != label)) continue;
      innermost = entry;
      ++candidates;
    }
    if (candidates == 0) return label;
    // Ranges that overlap end in any order, so those that began together cannot be told apart.
    if (!range.thread && candidates > 1) return label;
    return open_.extract(innermost).mapped().name;
  }

  void clear() { open_.clear(); }

 private:
  struct Open {
    ThreadId thread;
    std::string_view name;
    std::string label;
  };

  const Catalog& catalog_;
  std::multimap<Nanos, Open> open_;
};

}  // namespace layertrace::query
