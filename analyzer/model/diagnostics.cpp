#include "analyzer/model/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>

namespace layertrace {
namespace {

constexpr std::size_t kKeptForEachCode = 3;

}  // namespace

void Diagnostics::add(Severity severity, const std::string& code, std::string message) {
  if (!seen_.insert(message).second) return;
  if (++counts_[code] <= kKeptForEachCode) kept_.push_back({severity, code, std::move(message)});
}

bool Diagnostics::has_errors() const {
  return std::ranges::find(kept_, Severity::kError, &Diagnostic::severity) != kept_.end();
}

std::vector<Diagnostic> Diagnostics::list() const {
  std::vector<Diagnostic> list = kept_;
  for (const auto& [code, count] : counts_) {
    if (count <= kKeptForEachCode) continue;
    const auto last = std::ranges::find(list.rbegin(), list.rend(), code, &Diagnostic::code);
    last->message += fmt::format(" There are {} more like this.", count - kKeptForEachCode);
  }
  std::ranges::stable_sort(list, std::greater(), &Diagnostic::severity);
  return list;
}

}  // namespace layertrace
