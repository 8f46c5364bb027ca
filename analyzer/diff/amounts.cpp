#include "analyzer/diff/amounts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analyzer/diff/figures.h"

namespace layertrace::diff {
namespace {

using Row = Table::Row;

/// By function, since addresses and lines move with every build. Where there is no name, the module stands in.
std::string identity_of(const Cell& stack) {
  std::string identity;
  for (const Frame& frame : stack.frames())
    identity.append(frame.function.empty() ? frame.module : frame.function).append("\n");
  return identity;
}

Verdict one_sided(const Change& change) { return change.base ? Verdict::kRemoved : Verdict::kAdded; }

template <class Item>
void append_largest_first(std::vector<Item>& all, std::vector<Item> more) {
  std::ranges::stable_sort(more, std::greater(), [](const Item& item) { return std::abs(item.change.loss()); });
  all.insert(all.end(), more.begin(), more.end());
}

struct StackFigure {
  const char* name;
  const char* table;
  const char* column;
  double slack;
};

std::vector<StackChange> compare_stacks_by(const StackFigure& figure, const Run& base, const Run& now) {
  std::map<std::pair<std::string, std::string>, StackChange> matched;
  for (const Run* run : {&base, &now}) {
    for (const Row& row : run->rows(figure.table)) {
      if (row[figure.column].number() <= 0) continue;
      const std::string space(row["space"].text());
      if (base.is_estimated(space) || now.is_estimated(space)) continue;
      StackChange& entry = matched[{space, identity_of(row["stack"])}];
      std::optional<double>& bytes = run == &base ? entry.change.base : entry.change.now;
      if (!bytes) entry = {space, figure.name, row["stack"], entry.change};
      bytes = bytes.value_or(0) + row[figure.column].number();
    }
  }
  // That table holds only the largest stacks, so one that it lacks may still be there.
  const auto lists_all = [&](const Run& run, const std::string& space) {
    if (std::string_view(figure.table) != "memory_peak") return true;
    double share = 0;
    const std::vector<Row> rows = table_named(run.tables, figure.table).where("space", space);
    for (const Row& row : rows) share += row["share"].number();
    return rows.empty() || share > 1 - 1e-9;
  };
  std::vector<StackChange> stacks;
  for (auto& [key, entry] : matched) {
    Change& change = entry.change;
    change = counted_change(change.base, change.now, figure.slack);
    if (change.verdict == Verdict::kUnrecorded)
      change.verdict = lists_all(change.base ? now : base, entry.space) ? one_sided(change) : Verdict::kUnknown;
    stacks.push_back(std::move(entry));
  }
  return stacks;
}

}  // namespace

std::vector<StackChange> compare_stacks(const Run& base, const Run& now) {
  if (is_imported(base) || is_imported(now)) return {};
  std::vector<StackChange> all;
  if (was_growth_judged_by_step(base) && was_growth_judged_by_step(now))
    append_largest_first(all, compare_stacks_by({"leak_bytes_per_step", "leaks", "bytes_per_step", 0}, base, now));
  if (was_scanned(base) && was_scanned(now))
    append_largest_first(all, compare_stacks_by({"unreachable_bytes", "leaks", "unreachable_bytes", 0}, base, now));
  append_largest_first(all, compare_stacks_by({"peak_bytes", "memory_peak", "live_bytes", kFewBytes}, base, now));
  return all;
}

std::vector<FileChange> compare_files(const Run& base, const Run& now) {
  struct FileFigure {
    const char* column;
    Unit unit;
    std::optional<double> slack;  // none if it is measured, not counted
  };
  constexpr std::array<FileFigure, 6> kFigures{{{"read_bytes", Unit::kBytes, kFewBytes},
                                                {"write_bytes", Unit::kBytes, kFewBytes},
                                                {"mapped_bytes", Unit::kBytes, kFewBytes},
                                                {"read_calls", Unit::kCount, 100},
                                                {"storage_bytes", Unit::kBytes},
                                                {"read_bytes_per_s", Unit::kBytesPerSecond}}};
  if (!has_files(base) || !has_files(now)) return {};
  std::map<std::string_view, std::pair<std::optional<Row>, std::optional<Row>>> matched;
  for (const Run* run : {&base, &now}) {
    for (const Row& file : run->rows("files")) {
      if (file["device_class"].text() == "pseudo") continue;  // the paths in /proc differ with every pid
      auto& [before, after] = matched[file["path"].text()];
      (run == &base ? before : after) = file;
    }
  }

  const bool as_long = are_as_long(base, now);
  std::vector<FileChange> all;
  for (const FileFigure& figure : kFigures) {
    std::vector<FileChange> files;
    for (const auto& [path, rows] : matched) {
      Change change;
      if (rows.first) change.base = number_in((*rows.first)[figure.column]);
      if (rows.second) change.now = number_in((*rows.second)[figure.column]);
      if (change.base.value_or(0) == 0 && change.now.value_or(0) == 0) continue;
      const std::optional<double> slack = figure.slack;
      change = slack ? unless_lengths_differ(counted_change(change.base, change.now, *slack), as_long)
                     : measured_once(change.base, change.now, figure.unit == Unit::kBytesPerSecond);
      if (!rows.first || !rows.second) change.verdict = one_sided(change);
      files.push_back({std::string(path), figure.column, figure.unit, change});
    }
    append_largest_first(all, std::move(files));
  }
  return all;
}

}  // namespace layertrace::diff
