#include "analyzer/structure/lanes.h"

#include <algorithm>

namespace layertrace::structure {
namespace {

using Sort = Launch::Sort;

/// Early work is the end of a pass that began before the trace, unless the trace has hardly any launches at all.
std::vector<std::uint32_t> in_launch_order(const LaunchLog& log) {
  const bool lacks_launches =
      static_cast<std::size_t>(std::ranges::count(log.is_early, false)) * 10 < log.launches.size();
  std::vector<std::uint32_t> order;
  order.reserve(log.launches.size());
  for (std::uint32_t index = 0; index < log.launches.size(); ++index) {
    if (lacks_launches || !log.is_early[index]) order.push_back(index);
  }
  // Within a graph's launch, the GPU's order is the only one.
  const auto key = [&](std::uint32_t index) { return std::pair(log.launches[index].time, log.launches[index].call); };
  if (!std::ranges::is_sorted(order, {}, key)) std::ranges::stable_sort(order, {}, key);
  return order;
}

/// Those that hand over now and then, as a forward and a backward pass or the stages of a pipeline do, stay together.
template <class Key>
void split_if_mixed(const LaunchLog& log, std::vector<Lane>& lanes, Key key) {
  constexpr std::size_t kShortestTurn = 20;
  std::vector<Lane> result;
  for (Lane& lane : lanes) {
    std::size_t kernels = 0;
    std::size_t switches = 0;
    const Launch* last = nullptr;
    for (const std::uint32_t entry : lane.entries) {
      const Launch& launch = log.launches[entry];
      if (launch.sort != Sort::kKernel) continue;
      ++kernels;
      switches += last != nullptr && key(*last) != key(launch) ? 1 : 0;
      last = &launch;
    }
    if (switches * kShortestTurn <= kernels) {
      result.push_back(std::move(lane));
      continue;
    }
    std::map<std::uint32_t, Lane> parts;
    for (const std::uint32_t entry : lane.entries) parts[key(log.launches[entry])].entries.push_back(entry);
    for (auto& [value, part] : parts) result.push_back(std::move(part));
  }
  lanes = std::move(result);
}

class Tokenizer {
 public:
  Tokenizer(const LaunchLog& log, const derive::RangeTree& tree) : log_(log), tree_(tree) {}

  void fill(Lane& lane) {
    lane.tokens.reserve(lane.entries.size());
    lane.thread = log_.launches[lane.entries.front()].thread;
    const Launch* last = nullptr;
    std::uint32_t first_entry = 0;
    for (std::uint32_t at = 0; at < lane.entries.size(); ++at) {
      const Launch& launch = log_.launches[lane.entries[at]];
      if (lane.thread != launch.thread) lane.thread.reset();
      pass_interludes(launch);
      if (launch.sort == Sort::kUpload) breaks_ |= kUploaded;
      // A result that is fetched belongs with the kernels that made it.
      if (launch.sort == Sort::kDownload) std::tie(breaks_, first_entry) = std::pair(breaks_ | kWaited, at + 1);
      if (launch.sort != Sort::kKernel) continue;
      if (launch.in_graph && (last == nullptr || last->call != launch.call)) breaks_ |= kGraphBegan;
      if (last != nullptr && launch.ran_with(*last)) breaks_ |= kSameGraph;
      if (last != nullptr)
        depth_ = std::min<std::size_t>(depth_, tree_[tree_.common_parent(last->layer, launch.layer)].depth);
      lane.tokens.push_back({launch.symbol, log_.symbols[launch.symbol].kind, launch.shape, std::exchange(breaks_, 0),
                             std::exchange(depth_, UINT8_MAX), static_cast<std::uint32_t>(launch.stack)});
      lane.first_entries.push_back(last == nullptr ? 0 : first_entry);
      first_entry = at + 1;
      last = &launch;
    }
    lane.first_entries.push_back(lane.entries.size());
    recognize_norms(lane.tokens);
  }

 private:
  void pass_interludes(const Launch& launch) {
    const auto own = log_.interludes.find(launch.thread);
    if (own == log_.interludes.end()) return;
    for (std::size_t& at = passed_[launch.thread]; at < own->second.size() && own->second[at].time <= launch.time;
         ++at) {
      breaks_ |= own->second[at].waited ? kWaited : 0;
      depth_ = std::min(depth_, own->second[at].least_depth);
    }
  }

  const LaunchLog& log_;
  const derive::RangeTree& tree_;
  HashMap<ThreadId, std::size_t> passed_;
  // Since the last kernel.
  std::uint8_t breaks_ = 0;
  std::uint8_t depth_ = UINT8_MAX;
};

}  // namespace

std::vector<Lane> make_lanes(const LaunchLog& log, const derive::RangeTree& tree) {
  std::vector<Lane> lanes(1);
  lanes.front().entries = in_launch_order(log);
  if (lanes.front().entries.empty()) return {};
  split_if_mixed(log, lanes, [](const Launch& launch) { return static_cast<std::uint32_t>(launch.thread); });
  split_if_mixed(log, lanes, [](const Launch& launch) { return std::uint32_t{launch.device}; });
  for (Lane& lane : lanes) Tokenizer(log, tree).fill(lane);
  std::erase_if(lanes, [](const Lane& lane) { return lane.tokens.empty(); });
  std::ranges::stable_sort(lanes, std::greater(), [](const Lane& lane) { return lane.tokens.size(); });
  return lanes;
}

}  // namespace layertrace::structure
