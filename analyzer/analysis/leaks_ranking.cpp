#include "analyzer/analysis/leaks_ranking.h"

#include <algorithm>

namespace layertrace::analysis {
namespace {

/// The frames that an interpreter called, innermost first. All of them if there is none.
std::vector<LocationId> native_frames(StackId stack, const Catalog& catalog) {
  std::vector<LocationId> locations;
  for (; catalog[stack].location != LocationId{}; stack = catalog[stack].caller) {
    if (is_interpreter(catalog[catalog[catalog[stack].location].module].file_name())) break;
    locations.push_back(catalog[stack].location);
  }
  return locations;
}

/// One line of a script is reached at several depths of the interpreter, as for a prompt and for its tokens. Maps the
/// leaders that differ in nothing else, within one layer, to the first of them.
std::map<Place, Place> join_script_calls(const std::vector<LeakRow>& rows, const LayerOf& layer_of,
                                         const Catalog& catalog) {
  std::map<std::tuple<Space, std::string, std::vector<LocationId>>, Place> firsts;
  std::map<Place, Place> joined;
  for (const LeakRow& row : rows) {
    if (row.growth == nullptr || row.growth->leader.value_or(row.place) != row.place) continue;
    const Cell layer = layer_of(*row.growth);
    const std::vector<LocationId> frames = native_frames(row.place.second, catalog);
    if (layer.is_null() || frames.empty()) continue;
    joined[row.place] =
        firsts.try_emplace({row.place.first, std::string(layer.text()), frames}, row.place).first->second;
  }
  return joined;
}

/// A server and its workers may reach one leak by different stacks, and their rates are then over different steps.
void weigh(LeakRow& row, const Exposure& group) {
  const Exposure& own = row.growth->exposure;
  if (group.steps() != 0) row.step_weight = static_cast<double>(own.steps()) / static_cast<double>(group.steps());
  row.time_weight = static_cast<double>(own.time()) / static_cast<double>(group.time());
}

}  // namespace

void rank_leaks(std::vector<LeakRow>& rows, const LayerOf& layer_of, const Catalog& catalog) {
  const std::map<Place, Place> joined = join_script_calls(rows, layer_of, catalog);
  const auto leader_of = [&](const LeakRow& row) {
    const Place leader = row.growth->leader.value_or(row.place);
    const auto first = joined.find(leader);
    return first == joined.end() ? leader : first->second;
  };
  std::map<Place, std::int64_t> group_bytes;
  std::map<Place, Exposure> exposures;
  for (const LeakRow& row : rows) {
    if (row.growth == nullptr) continue;
    group_bytes[leader_of(row)] += row.growth->bytes;
    exposures[leader_of(row)].add(row.growth->exposure);
  }
  for (LeakRow& row : rows) {
    if (row.growth != nullptr) weigh(row, exposures.at(leader_of(row)));
  }
  std::ranges::stable_sort(rows, {}, [&](const LeakRow& row) {
    if (row.growth == nullptr) return std::tuple(row.kind, -row.amount.bytes, Place(), std::int64_t{0});
    return std::tuple(row.kind, -group_bytes.at(leader_of(row)), leader_of(row), -row.growth->bytes);
  });
  std::size_t group = 0;
  for (std::size_t index = 0; index < rows.size() && rows[index].growth != nullptr; ++index)
    rows[index].group = group += index == 0 || leader_of(rows[index]) != leader_of(rows[index - 1]) ? 1 : 0;
}

}  // namespace layertrace::analysis
