#include "analyzer/html/row_choice.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace layertrace::html {
namespace {

using Indices = std::vector<std::size_t>;
using Row = Table::Row;

Indices first_of(const Table& table, std::size_t most) {
  Indices indices(std::min(table.rows.size(), most));
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Indices heaviest(const Table& table, std::size_t most, const std::function<double(const Row&)>& weight) {
  if (table.rows.size() <= most) return first_of(table, most);
  std::vector<std::pair<double, std::size_t>> ranked;
  for (const Row& row : table.all()) ranked.emplace_back(-weight(row), ranked.size());
  std::ranges::sort(ranked);
  Indices indices;
  for (std::size_t index = 0; index < most; ++index) indices.push_back(ranked[index].second);
  std::ranges::sort(indices);
  return indices;
}

/// Every block, then the costliest layers, and all that lie above those.
Indices choose_layers(const Table& table, std::size_t most) {
  const std::vector<Row> rows = table.all();
  std::map<std::string_view, std::size_t> by_path;
  for (std::size_t index = 0; index < rows.size(); ++index) by_path[rows[index]["path"].text()] = index;
  std::set<std::size_t> chosen;
  for (std::size_t index : heaviest(table, most, [](const Row& row) {
         return row["kind"].text() == "block" ? 1e30 : std::max(row["total_ns"].number(), row["gpu_ns"].number());
       })) {
    while (chosen.insert(index).second) {
      const auto parent = by_path.find(rows[index]["parent"].text());
      if (parent != by_path.end()) index = parent->second;
    }
  }
  return {chosen.begin(), chosen.end()};
}

/// A chart of part of a process's rows would mislead, so processes are kept whole, the largest first.
Indices whole_processes(const Table& table, std::size_t most, std::string_view size) {
  const std::vector<Row> rows = table.all();
  std::map<double, std::pair<double, Indices>> by_pid;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    auto& [largest, own] = by_pid[rows[index]["pid"].number()];
    largest = std::max(largest, rows[index][size].number());
    own.push_back(index);
  }
  std::multimap<double, const Indices*, std::greater<>> ranked;
  for (const auto& [pid, process] : by_pid) ranked.emplace(process.first, &process.second);
  Indices indices;
  for (const auto& [largest, own] : ranked) {
    if (indices.size() + own->size() <= most) indices.insert(indices.end(), own->begin(), own->end());
  }
  std::ranges::sort(indices);
  return indices;
}

/// A large program retains blocks from a hundred thousand stacks, and naming each takes time.
Indices choose_leaks(const Table& table, std::size_t most) {
  constexpr std::size_t kMostRetained = 100;
  const std::size_t leaking = table.rows.size() - table.where("kind", "retained").size();
  const std::size_t retained = std::min(kMostRetained, table.rows.size() - leaking);
  return heaviest(table, std::min(most, leaking + retained), [](const Row& row) {
    return (row["kind"].text() == "retained" ? 0 : 1e15) + row["total_bytes"].number();
  });
}

}  // namespace

Indices choose_rows(const Table& table, const Room& room) {
  const std::string_view name = table.name;
  const auto by = [&](std::size_t most, std::initializer_list<std::string_view> columns) {
    return heaviest(table, most, [&](const Row& row) {
      return std::accumulate(columns.begin(), columns.end(), 0.0,
                             [&](double sum, std::string_view column) { return sum + row[column].number(); });
    });
  };
  if (name == "layers") return choose_layers(table, 2 * room.rows);
  if (name == "memory_timeline") return whole_processes(table, 4 * room.rows, "peak_bytes");
  if (name == "system_samples") return whole_processes(table, 2 * room.rows, "rss_bytes");
  if (name == "timeline_spans") return by(50 * room.rows, {"duration_ns"});
  if (name == "rank_layers") return by(8 * room.rows, {"total_ns", "kernel_ns"});
  if (name == "layer_steps") return first_of(table, 60 * room.rows);
  if (name == "step_bins" || name == "sampled_steps" || name == "timelines" || name == "notes")
    return first_of(table, table.rows.size());
  if (name == "peak_stacks") return by(4 * room.rows, {"live_bytes"});
  if (name == "cpu_paths") return by(room.rows, {"cpu_ns"});
  const bool is_list = name == "leaks" || name == "files" || name.ends_with("kernels");
  const std::size_t most = is_list ? std::min(room.rows, room.listed) : room.rows;
  if (name == "leaks") return choose_leaks(table, most);
  if (table.find_column(room.sort) && name != "operators") return by(most, {room.sort});
  if (name == "files") return by(most, {"read_bytes", "write_bytes", "mapped_bytes"});
  return first_of(table, most);
}

}  // namespace layertrace::html
