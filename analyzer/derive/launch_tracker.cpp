#include "analyzer/derive/launch_tracker.h"

#include <algorithm>

#include "analyzer/model/operator_class.h"

namespace layertrace::derive {
namespace {

// The GPU's times are only fitted to the host's, so work can seem to start before its launch. It waits this long.
constexpr Nanos kSkewNs = 250'000'000;

}  // namespace

LaunchTracker::LaunchTracker(EventBus& bus, RangeTree& tree, const RangeTracker& ranges, LibraryTracker& libraries)
    : bus_(bus), tree_(tree), ranges_(ranges), libraries_(libraries), graphs_(bus, tree, ranges, libraries) {
  bus.on(this, &LaunchTracker::on_call);
  bus.on(this, &LaunchTracker::on_submission);
  bus.on<Steps>([this](const Steps& steps) { steps_ = &steps; });
  bus.on<GpuWork>([this](const GpuWork& work) {
    waiting_.push_back(work);
    place_until(work.time - kSkewNs);
  });
}

/// A call's own record places it only as well as the two clocks agree, so it serves where there is no Submission.
void LaunchTracker::on_call(const ApiCallBegan& event) {
  Launch& launch = launch_at(event, event.correlation);
  launch.duration = event.duration;
  launch.answered = true;
}

void LaunchTracker::on_submission(const Submission& event) {
  Launch& launch = launch_at(event, event.correlation);
  launch.origin = {ranges_.innermost(event.thread), event.stack, libraries_.current(event.thread)};
  launch.moment = event;
  launch.submitted = true;
  constexpr std::size_t kMostGraphsQueued = 4096;
  if (auto update = graphs_.update_of(event.graph)) updates_[launch.serial] = std::move(update);
  if (updates_.size() > kMostGraphsQueued) updates_.erase(updates_.begin());
}

Launch& LaunchTracker::launch_at(const Moment& moment, Correlation correlation) {
  place_until(moment.time - kSkewNs);
  if (Launch* known = launches_.find(correlation)) return *known;
  Launch& launch = launches_.add(correlation, waiting_.empty() ? moment.time : waiting_.front().time);
  launch.origin = {ranges_.innermost(moment.thread), StackId{}, libraries_.current(moment.thread)};
  launch.moment = moment;
  return launch;
}

void LaunchTracker::place_until(Nanos time) {
  for (; !waiting_.empty() && waiting_.front().time <= time; waiting_.pop_front()) place(waiting_.front());
}

void LaunchTracker::place(const GpuWork& work) {
  Launch* found = launches_.find(work.correlation);
  PlacedWork placed{work};
  Launch launch{};
  if (found != nullptr) {
    launch = *found;
    found->answered = found->worked = true;
    found->is_graph = work.graph_node != 0;
    placed.origin = launch.origin;
    placed.launch = launch.moment;
    placed.launch_serial = launch.serial;
    if (work.graph_node == 0 && !launch.worked) placed.launch_duration = launch.duration;
  }
  placed.step = placed.launch ? steps_->find(launch.moment.time, launch.moment.thread) : steps_->find(work.time, {});
  if (placed.step) placed.phase = steps_->list[*placed.step].phase;

  // Work in a range that was put under its inferred layer is in place already.
  const RangeNodeId inferred = ranges_.inferred().of_work(placed_++);
  const bool is_moved =
      inferred != RangeNodeId{} && (work.graph_node != 0 || !tree_[launch.origin.layer].is_within_inferred);
  if (is_moved) placed.origin.layer = inferred;
  const auto update = updates_.find(launch.serial);
  if (const auto* node = graphs_.find(work.graph_node, update == updates_.end() ? nullptr : update->second)) {
    if (!is_moved) placed.origin.layer = graphs_.graft(*node, launch.origin.layer);
    if (node->origin.stack != StackId{}) placed.origin.stack = node->origin.stack;
    if (node->origin.operation != OperationId{}) placed.origin.operation = node->origin.operation;
    if (placed.launch && !is_moved) note_replay(placed.origin.layer, launch, work.time);
    if (node->stands_for_call) publish_run(bus_, libraries_, work.time, placed.origin, true);
  }
  if (placed.origin.operation != OperationId{} && work.kind == WorkKind::kKernel && work.duration)
    bus_.publish(OperationWork{work.time, placed.origin.operation, *work.duration});
  placed.is_collective = is_collective(placed);
  bus_.publish(placed);
}

/// An imported trace may have the kernel and not the call.
bool LaunchTracker::is_collective(const PlacedWork& placed) {
  if (placed.work.kind != WorkKind::kKernel) return false;
  const OperationId call = placed.origin.operation;
  if (call != OperationId{} && libraries_[call].operation == Operation::kCollective) return true;
  const auto [entry, is_new] = collective_kernels_.try_emplace(placed.work.name);
  if (is_new) entry.value() = classify(tree_.catalog()[placed.work.name]) == OperatorClass::kCollective;
  return entry->second;
}

void LaunchTracker::note_replay(RangeNodeId layer, const Launch& launch, Nanos time) {
  for (; layer != launch.origin.layer; layer = tree_[layer].parent) {
    auto& [serials, count] = replays_[layer];
    if (std::ranges::find(serials, launch.serial) != serials.end()) return;
    serials[count++ % serials.size()] = launch.serial;
    bus_.publish(LayerReplayed{time, layer});
  }
}

void LaunchTracker::end_process(Nanos end, bool was_cut) {
  place_until(std::numeric_limits<Nanos>::max());
  const std::uint64_t unanswered = launches_.clear(was_cut ? end - kSkewNs : std::numeric_limits<Nanos>::max());
  if (unanswered != 0) bus_.publish(SubmissionsUnanswered{unanswered});
  placed_ = 0;
  replays_.clear();
  updates_.clear();
  graphs_.end_process();
}

}  // namespace layertrace::derive
