#include "analyzer/export/timeline.h"

#include "analyzer/model/demangle.h"
#include "analyzer/query/open_calls.h"

namespace layertrace::exports {

void write_timeline(const Survey& survey, TraceWriter& writer) {
  std::optional<Timeline> timeline;
  survey.replay([&](const analysis::Context& context) { timeline.emplace(context, survey, writer); });
  writer.finish();
}

bool Timeline::Lanes::fits(const Lane& lane, Nanos start, Nanos end) const {
  const auto around = std::find_if(lane.ends.rbegin(), lane.ends.rend(), [&](Nanos own) { return own > start; });
  return start >= lane.written && (around == lane.ends.rend() || (nests_ && end <= *around));
}

void Timeline::Lanes::add(Nanos start, Nanos end, const Slice& slice) {
  start = std::max<Nanos>(start, 0);
  end = std::max(start, end);
  const auto free = std::ranges::find_if(lanes_, [&](const Lane& lane) { return fits(lane, start, end); });
  Lane& lane = free == lanes_.end() ? add_lane() : *free;
  close_until(lane, start);
  timeline_.writer_.begin(*lane.track, start, slice);
  lane.written = start;
  lane.ends.push_back(end);
}

const Track& Timeline::Lanes::first() { return *(lanes_.empty() ? add_lane() : lanes_.front()).track; }

Timeline::Lanes::Lane& Timeline::Lanes::add_lane() {
  Track track = model_;
  if (track.kind == Track::Kind::kRow && track.parent == timeline_.process_track().id)
    track.tid = timeline_.claim(timeline_.tids_, {});
  return lanes_.emplace_back(Lane{&timeline_.declare(std::move(track))});
}

void Timeline::Lanes::close_until(Lane& lane, Nanos time) {
  for (; !lane.ends.empty() && lane.ends.back() <= time; lane.ends.pop_back())
    timeline_.writer_.end(*lane.track, lane.ends.back());
}

void Timeline::Lanes::finish() {
  for (Lane& lane : lanes_) close_until(lane, std::numeric_limits<Nanos>::max());
}

Timeline::Timeline(const analysis::Context& context, const Survey& survey, TraceWriter& writer)
    : context_(context), survey_(survey), writer_(writer) {
  context.bus.on(this, &Timeline::on_process_begin);
  for (const auto add : {add_ranges, add_calls, add_gpu_work, add_counters}) add(*this);
  context.bus.on(this, &Timeline::on_process_end);  // after the parts have closed their tracks
}

void Timeline::on_process_begin(const ProcessBegan& event) {
  const Process& process = *(process_ = &event.process);
  if (writer_.begin_process(process)) {
    pids_.clear();
    last_correlation_ = 0;
  }
  first_correlation_ = last_correlation_;
  std::string name = process.name().empty() ? process.label() : process.name();
  // Kineto numbers a GPU's rows as if they were a process's.
  const bool is_like_gpu = process.pid && process.gpu.devices.contains(static_cast<DeviceIndex>(*process.pid));
  const std::int64_t pid = claim(pids_, is_like_gpu || process.pid == 0 ? std::nullopt : process.pid);
  if (survey_.processes().size() > 1) {
    if (pid != process.pid || process.rank) name = process.label();
    if (std::ranges::any_of(survey_.processes(), [&](const Process* other) { return other->host != process.host; }))
      name += process.host.empty() ? "" : fmt::format(" on {}", process.host);
  }
  declare({.kind = Track::Kind::kProcess, .name = std::move(name), .pid = pid, .tid = pid});
}

void Timeline::on_process_end(const ProcessEnded& /*event*/) {
  for (auto& [key, lanes] : lanes_) lanes.finish();
  lanes_.clear();
  threads_.clear();
  gpus_.clear();
  tids_.clear();
  tracks_.clear();
}

std::int64_t Timeline::claim(std::set<std::int64_t>& taken, std::optional<std::int64_t> wanted) {
  std::int64_t id = wanted.value_or(-1);
  while (id < 0 || id > std::numeric_limits<std::int32_t>::max() || !taken.insert(id).second) id = ++last_made_up_id_;
  return id;
}

const Track& Timeline::declare(Track track) {
  track.id = ++last_track_;
  writer_.declare(tracks_.emplace_back(std::move(track)));
  return tracks_.back();
}

Track Timeline::child_of(const Track& parent, Track::Kind kind, std::string name) {
  return {kind, std::move(name), parent.id, parent.pid, parent.tid};
}

const Track& Timeline::thread(ThreadId id) {
  const Track*& known = threads_[id];
  if (known != nullptr) return *known;
  const auto found = process_->threads.find(id);
  const Thread own = found == process_->threads.end() ? Thread{} : found->second;
  Track track = child_of(process_track(), Track::Kind::kThread, own.name);
  // A viewer knows the main thread by its having the process's id. Zero is the kernel's idle thread.
  track.tid = claim(tids_, own.tid == 0 ? std::nullopt : own.tid && own.tid == process_->pid ? track.pid : own.tid);
  if (own.tid && track.tid != own.tid) track.name += fmt::format("{}tid {}", own.name.empty() ? "" : ", ", *own.tid);
  return *(known = &declare(std::move(track)));
}

const Track& Timeline::gpu(DeviceIndex device) {
  const Track*& known = gpus_[device];
  if (known != nullptr) return *known;
  Track track = child_of(process_track(), Track::Kind::kGpu, fmt::format("GPU {}", device));
  const auto found = process_->gpu.devices.find(device);
  if (found != process_->gpu.devices.end() && !found->second.name.empty())
    track.name += fmt::format(" ({})", found->second.name);
  track.pid = claim(pids_, device);
  return *(known = &declare(std::move(track)));
}

Timeline::Lanes& Timeline::lanes(const Track& parent, std::string_view name, Track::Kind kind, bool nests) {
  const std::pair key(parent.id, name);
  if (const auto known = lanes_.find(key); known != lanes_.end()) return known->second;
  return lanes_.try_emplace(key, *this, child_of(parent, kind, std::string(name)), nests).first->second;
}

Slice& Timeline::slice(std::string_view category, std::string_view name) {
  slice_.arguments.clear();
  return slice_ = {category, name, std::move(slice_.arguments)};
}

void Timeline::describe_layer(derive::RangeNodeId node, Slice& slice) const {
  slice.add("layer", survey_.path_of(node, context_.ranges));
  if (const std::optional<derive::Inference>& inference = context_.ranges[node].inference) {
    slice.add("source", "inferred");
    slice.arguments.push_back({"confidence", rounded(inference->confidence).number()});
  }
}

std::uint64_t Timeline::correlation(Correlation id) {
  if (!query::is_known(id)) return 0;
  last_correlation_ = std::max(last_correlation_, first_correlation_ + id);
  return first_correlation_ + id;
}

const std::string& Timeline::kernel_name(NameId name) {
  const auto [entry, is_new] = kernel_names_.try_emplace(name);
  if (is_new) entry.value() = name == NameId{} ? "(unknown kernel)" : demangle(context_.catalog[name]);
  return entry->second;
}

}  // namespace layertrace::exports
