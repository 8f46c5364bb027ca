#include "analyzer/analysis/growth_watch.h"

#include <algorithm>
#include <utility>

#include "analyzer/model/system_events.h"

namespace layertrace::analysis {
namespace {

/// Only while there are few enough turns for each to have been a thread's only one.
inline void note_late_release(StackHistory& history, std::optional<ThreadId> thread) {
  constexpr std::uint32_t kMostThreads = 1024;
  if (history.series.live().bytes > history.late_peak.bytes) history.late_peak = history.series.live();
  if (!thread || history.turns < 2 || history.turns > kMostThreads) return;
  if (std::ranges::find(history.late_releasers, *thread) == history.late_releasers.end())
    history.late_releasers.push_back(*thread);
}

void merge_into(StackHistory& sum, StackHistory& other) {
  sum.series.add(other.series);
  sum.late_peak += other.late_peak;
  sum.replaced += other.replaced;
  sum.sampled_frees += other.sampled_frees;
  sum.turns += other.turns;
  sum.late_releasers.insert(sum.late_releasers.end(), other.late_releasers.begin(), other.late_releasers.end());
  if (sum.layers && other.layers) sum.layers->add(*other.layers);
  if (!sum.layers) sum.layers = std::move(other.layers);
}

}  // namespace

GrowthWatch::GrowthWatch(const Context& context) : context_(context) {
  EventBus& bus = context.bus;
  bus.on<ProcessBegan>([this](const auto& event) {
    start_ = context_.window.start_of(event.process);
    is_late_ = event.process.stretch.is_late();
  });
  bus.on<derive::Steps>([this](const derive::Steps& steps) { checkpoints_ = Checkpoints(steps.list, start_); });
  bus.on<Allocation>({Space::kTensor}, [this](const Allocation& /*event*/) { has_device_tensors_ = true; });
  bus.on<derive::RangeEntered>([this](const Moment& event) { on_range_change(event.thread); });
  bus.on<derive::RangeLeft>([this](const Moment& event) { on_range_change(event.thread); });
  bus.on<derive::BlockAllocated>([this](const auto& block) { on_allocated(block); });
  bus.on<derive::BlockReleased>([this](const auto& block) { on_released(block); });
  bus.on<SystemSample>([this](const SystemSample& sample) {
    if (sample.anonymous_bytes) resident_.push_back({sample.time, *sample.anonymous_bytes});
  });
  bus.on(this, &GrowthWatch::on_unmatched);
  bus.on(this, &GrowthWatch::on_file);
}

inline void GrowthWatch::advance(Nanos time) {
  for (unsigned halvings = checkpoints_.advance(time, activity_); halvings > 0; --halvings) halve();
}

[[gnu::noinline]] void GrowthWatch::halve() {
  for (StackHistory& history : histories_) history.series.halve();
  for (auto& [space, series] : unseen_frees_) series.halve();
}

inline StackHistory& GrowthWatch::history_at(Nanos time, Place place) {
  advance(time);
  const std::vector<StackHistory*>& known = by_stack_[index_of(place.first)];
  const std::size_t stack = index_of(place.second);
  return stack < known.size() && known[stack] != nullptr ? *known[stack] : add_history(time, place);
}

[[gnu::noinline]] StackHistory& GrowthWatch::add_history(Nanos time, Place place) {
  std::vector<StackHistory*>& known = by_stack_[index_of(place.first)];
  if (index_of(place.second) >= known.size()) known.resize(index_of(place.second) + 1);
  ++activity_.stacks;
  return *(known[index_of(place.second)] = &histories_.emplace_back(StackHistory{.place = place, .first_born = time}));
}

inline void GrowthWatch::change(StackHistory& history, Amount amount) {
  history.series.change(checkpoints_.passed()) += amount;
  activity_.live_blocks += amount.blocks;
  activity_.live_bytes += history.place.first == Space::kMapped ? 0 : amount.bytes;
}

void GrowthWatch::on_range_change(ThreadId thread) {
  has_ranges_ = true;
  threads_[thread].layer = context_.open_ranges.innermost(thread);
}

void GrowthWatch::on_allocated(const derive::BlockAllocated& block) {
  if (!context_.covers(block.time)) return;
  StackHistory& history = history_at(block.time, {block.space, block.stack});
  change(history, {static_cast<std::int64_t>(block.size), block.count});

  if (history.turns == 0 || history.last_allocator != block.thread) ++history.turns;
  history.last_allocator = block.thread;

  ThreadState& thread = threads_[block.thread];
  const auto released = std::exchange(thread.released, {});
  const bool resizes = released && released->first < history.first_born;
  if (resizes) history.replaced += {static_cast<std::int64_t>(released->second), 1};
  thread.allocator = resizes ? nullptr : &history;

  if (!has_ranges_ || checkpoints_.passed() == 0) return;
  if (!history.layers) history.layers = std::make_unique<LastingLayers>();
  history.layers->allocated(block.time, block.size, thread.layer, checkpoints_.ever_passed());
}

void GrowthWatch::on_released(const derive::BlockReleased& block) {
  if (block.thread) {
    ThreadState& thread = threads_[*block.thread];
    StackHistory* allocator = std::exchange(thread.allocator, nullptr);
    thread.released = {block.born, block.size};
    if (allocator != nullptr && block.born < allocator->first_born) {
      allocator->replaced += {static_cast<std::int64_t>(block.size), 1};
      thread.released.reset();
    }
  }
  if (!context_.covers(block.born)) return;
  StackHistory& history = history_at(block.time, {block.space, block.stack});
  if (checkpoints_.is_after_steps(block.time)) note_late_release(history, block.thread);
  change(history, {-static_cast<std::int64_t>(block.size), block.change_in_blocks()});
  if (block.count > 1) history.sampled_frees += static_cast<std::int64_t>(block.size);
  if (history.layers) history.layers->released(block.born, checkpoints_.ever_passed());
}

void GrowthWatch::on_unmatched(const derive::UnmatchedRelease& release) {
  if (!is_late_ || !context_.covers(release.time)) return;
  advance(release.time);
  unseen_frees_[release.space].change(checkpoints_.passed()) += {1, 1};
}

void GrowthWatch::on_file(const FileAccess& access) {
  if (access.action == FileAction::kRead && context_.catalog[access.file].type == FileType::kRegular)
    activity_.read_bytes += access.bytes;
}

ProcessHistory GrowthWatch::end_process(const Process& process) {
  ProcessHistory result{checkpoints_.steady_state(context_.window.end_of(process))};
  result.has_device_tensors = std::exchange(has_device_tensors_, false);
  result.exited = !process.imported && process.ending == Process::Ending::kExit && process.end <= context_.window.to;
  result.heap_sample_bytes = process.heap_sample_bytes;
  const std::optional<SteadyState>& steady = result.steady;
  HashMap<Place, std::size_t> indices;
  for (StackHistory& history : histories_) {
    by_stack_[index_of(history.place.first)][index_of(history.place.second)] = nullptr;
    const bool varies = steady && history.series.varies(steady->first, steady->points.size());
    if (!varies && history.series.live().blocks == 0) continue;
    if (history.layers) history.layers->count_lasting(checkpoints_.ever_passed() + 1);
    history.place.second = context_.merge_stack(history.place.second);
    const auto [entry, is_new] = indices.try_emplace(history.place, result.stacks.size());
    if (is_new) {
      result.stacks.push_back(std::move(history));
    } else {
      merge_into(result.stacks[entry->second], history);
    }
  }
  for (const auto& [space, series] : std::exchange(unseen_frees_, {})) {
    if (!steady || steady->points.size() < 3) break;
    // By the lesser half, which leaves out a burst at either end.
    const std::vector<Amount> freed = series.samples(steady->first, steady->points.size());
    const std::size_t middle = freed.size() / 2;
    const Amount& midway = freed[middle];
    const double first_share = static_cast<double>(middle) / static_cast<double>(freed.size() - 1);
    const double count = std::min(static_cast<double>((midway - freed.front()).blocks) / first_share,
                                  static_cast<double>((freed.back() - midway).blocks) / (1 - first_share));
    if (count >= 1) result.unseen_frees[space] = static_cast<std::int64_t>(count);
  }
  if (steady) result.resident = rise_of(resident_, steady->points.front().time, steady->points.back().time);
  resident_.clear();
  histories_ = decltype(histories_)();
  threads_.clear();
  activity_ = {};
  has_ranges_ = false;
  return result;
}

}  // namespace layertrace::analysis
