#include "analyzer/table/leak_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace layertrace {
namespace {

std::string site_of(const Table::Row& row) { return describe_site(row["stack"].frames()); }

double part_of_sum(const Table::Row& leak, std::string_view column) {
  const double value = leak[column].number();
  if (column == "bytes_per_step" || column == "bytes_per_request") return value * leak["step_weight"].number();
  if (column == "bytes_per_s" || column == "projected_hour_bytes") return value * leak["time_weight"].number();
  return value;
}

template <class Value>
std::string describe_rate(const Table::Row& leak, Value value) {
  if (!leak["bytes_per_request"].is_null()) return humanize(value("bytes_per_request"), Unit::kBytes) + " each request";
  if (!leak["bytes_per_step"].is_null()) return humanize(value("bytes_per_step"), Unit::kBytes) + " each step";
  return humanize(value("bytes_per_s"), Unit::kBytesPerSecond);
}

}  // namespace

double sum_over_leaks(const std::vector<Table::Row>& leaks, std::string_view column) {
  double sum = 0;
  for (const Table::Row& leak : leaks) sum += part_of_sum(leak, column);
  return std::round(sum * 1e6) / 1e6;  // so that fiftieths of 64 make 64
}

std::string rate_of(const Table::Row& leak) {
  return describe_rate(leak, [&](std::string_view column) { return leak[column].number(); });
}

std::vector<Table::Row> LeakGroup::main_rows() const {
  std::vector<Table::Row> main = rows;
  std::erase_if(main, [&](const Table::Row& row) { return !is_main(row); });
  return main;
}

bool LeakGroup::is_main(const Table::Row& row) const {
  return row["space"].text() == rows.front()["space"].text() && site_of(row) == site_of(rows.front());
}

double LeakGroup::main_sum(std::string_view column) const { return sum_over_leaks(main_rows(), column); }

std::string LeakGroup::rate() const {
  return describe_rate(rows.front(), [this](std::string_view column) { return main_sum(column); });
}

std::vector<LeakGroup> growing_groups(const Table& leaks) {
  std::vector<LeakGroup> groups;
  std::vector<std::size_t> indices;  // by number, from 1; the user may have sorted the rows
  for (const Table::Row& row : leaks.where("kind", "growing")) {
    const auto number = static_cast<std::size_t>(row["group"].number());
    indices.resize(std::max(indices.size(), number + 1));
    if (indices[number] == 0) {
      groups.emplace_back();
      indices[number] = groups.size();
    }
    groups[indices[number] - 1].rows.push_back(row);
  }
  for (LeakGroup& group : groups) {
    std::ranges::stable_sort(group.rows, std::greater(),
                             [](const Table::Row& row) { return row["bytes_per_s"].number(); });
  }
  return groups;
}

std::string describe_reason(const Table::Row& rise) {
  const std::map<std::string_view, std::string> reasons{
      {"levelled_off", "then stopped"}, {"replacing", "in place of older blocks"}, {"context", "within one request"},
      {"loading", "as if loading"},     {"per_thread", "once for each thread"},    {"slight", "too seldom to tell"},
      {"late", "only near the end"}};
  return reasons.at(rise["reason"].text());
}

std::string describe_large_rises(const Table& rises) {
  std::vector<Table::Row> large = rises.all();
  std::erase_if(large, [](const Table::Row& rise) { return !rise["large"].flag(); });
  if (large.empty()) return "";
  const Table::Row most =
      std::ranges::max(large, {}, [](const Table::Row& rise) { return rise["growth_bytes"].number(); });
  std::string text =
      fmt::format("After warm-up, {} memory rose by {}, {}, from {}. A leak is not ruled out.", most["space"].text(),
                  most.human("growth_bytes"), describe_reason(most), describe_origin(most["stack"].frames()));
  if (large.size() > 1)
    text += fmt::format(" The same goes for {}.", counted(static_cast<double>(large.size() - 1), "more stack"));
  return text;
}

}  // namespace layertrace
