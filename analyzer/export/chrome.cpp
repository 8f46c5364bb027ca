// Chrome's trace events, as PyTorch's profiler writes them.

#include <set>

#include "analyzer/export/json_text.h"
#include "analyzer/export/output_stream.h"
#include "analyzer/model/error.h"

namespace layertrace::exports {
namespace {

using Kind = Track::Kind;

std::string describe_devices(const Process& process) {
  std::string json;
  for (const auto& [id, device] : process.gpu.devices) {
    json += fmt::format(R"({}{{"id": {}, "name": )", json.empty() ? "" : ", ", id);
    append_json(json, device.name);
    for (const auto& [name, figure] : {std::pair("totalGlobalMem", device.memory_bytes),
                                       {"computeMajor", device.compute_major},
                                       {"computeMinor", device.compute_minor},
                                       {"numSms", device.multiprocessors}}) {
      if (figure != 0 || device.compute_major != 0) json += fmt::format(R"(, "{}": {})", name, figure);
    }
    json += '}';
  }
  return json;
}

/// Empty if it is the slice's own.
std::string kineto_name(const Slice& slice) {
  if (slice.category == category::kModule) return fmt::format("nn.Module: {}", slice.name);
  // A layer's name has lost the number, without which Holistic Trace Analysis fails on it.
  return slice.category == category::kGpuLayer && slice.name.starts_with("ProfilerStep") ? "Profiler step" : "";
}

class ChromeWriter final : public TraceWriter {
 public:
  ChromeWriter(const Destination& destination, const Survey& survey) : destination_(destination), survey_(survey) {
    if (!destination.is_folder()) begin_file("", survey.processes());
  }

  bool begin_process(const Process& process) override {
    open_.clear();
    if (!destination_.is_folder()) return false;
    finish();
    begin_file(file_for(process), {&process});
    return true;
  }

  void declare(const Track& track) override {
    if (track.kind == Kind::kProcess) process_name_ = track.name;
    if (track.kind > Kind::kRow || track.name.empty()) return;
    const bool is_process = track.kind == Kind::kProcess || track.kind == Kind::kGpu;
    start(line_, "M", "", is_process ? "process_name" : "thread_name", track, 0);
    line_ += R"(, "args": {"name": )";
    const bool needs_owner = track.kind == Kind::kGpu && !destination_.is_folder() && survey_.processes().size() > 1;
    append_json(line_, needs_owner ? fmt::format("{} of {}", track.name, process_name_) : track.name);
    write(line_ += '}');
  }

  /// Asides are asynchronous events, which viewers show and analysers pass over.
  void begin(const Track& track, Nanos time, const Slice& slice) override {
    if (slice.arrow != 0) {
      start(line_, slice.is_arrow_head ? "f" : "s", "ac2g", "ac2g", track, time);
      append_json(line_ += R"(, "id": )", static_cast<std::int64_t>(slice.arrow));
      write(line_ += slice.is_arrow_head ? R"(, "bp": "e")" : "");
    }
    Open& open = open_[track.id].emplace_back(Open{time});
    const bool is_aside = track.kind == Kind::kAside;
    const std::string other = kineto_name(slice);
    start(open.json, is_aside ? "b" : "X", slice.category, other.empty() ? slice.name : other, track, time);
    if (is_aside) append_json(open.json += R"(, "id": )", static_cast<std::int64_t>(track.id));
    add_arguments(open.json, slice);
    if (!is_aside) return;
    write(open.json);
    open.json = slice.name;
    open.category = slice.category;
  }

  void end(const Track& track, Nanos time) override {
    std::vector<Open>& stack = open_[track.id];
    Open& open = stack.back();
    if (track.kind == Kind::kAside) {
      start(line_, "e", open.category, open.json, track, time);
      append_json(line_ += R"(, "id": )", static_cast<std::int64_t>(track.id));
      write(line_);
    } else {
      append_microseconds(open.json += R"(, "dur": )", time - open.start);
      // Of two that begin and end together, readers take the first for the outer.
      const bool may_tie = stack.size() > 1 && stack[stack.size() - 2].start == open.start;
      if (open.inner_end != time) write_all(open.inner);
      open.inner.insert(open.inner.begin(), std::move(open.json));
      may_tie ? hold(stack[stack.size() - 2], std::move(open.inner), time) : write_all(open.inner);
    }
    stack.pop_back();
  }

  void instant(const Track& track, Nanos time, const Slice& slice) override {
    const bool is_mark = track.kind == Kind::kThread;
    start(line_, is_mark ? "i" : "X", slice.category, slice.name, track, time);
    add_arguments(line_, slice);
    write(line_ += is_mark ? R"(, "s": "t")" : "");
  }

  void count(const Track& track, Nanos time, double value) override {
    start(line_, "C", "", track.name, track, time);
    append_json(line_ += R"(, "args": {)", track.unit == Unit::kShare ? "percent" : name_of(track.unit));
    append_json(line_ += ": ", value);
    write(line_ += '}');
  }

  void finish() override {
    if (!out_) return;
    out_->write("\n]}\n");
    out_->close();
    out_.reset();
  }

 private:
  struct Open {
    Nanos start;
    std::string json;                // or an aside's name
    std::string_view category;       // an aside's, which is a literal
    std::vector<std::string> inner;  // ended slices that began with it, and so far end with it
    Nanos inner_end = -1;
  };

  void hold(Open& outer, std::vector<std::string> events, Nanos end) {
    write_all(outer.inner);
    outer.inner = std::move(events);
    outer.inner_end = end;
  }

  void write_all(std::vector<std::string>& events) {
    for (std::string& event : events) write(event);
    events.clear();
  }

  /// Whether it is the one of its rank that did the work, and not a wrapper or a helper.
  bool stands_for_rank(const Process& process) const {
    const auto weight = [&](const Process* one) {
      return std::tuple(one->rank == process.rank, !one->gpu.devices.empty(), one->events);
    };
    return process.rank && std::ranges::max(survey_.processes(), {}, weight) == &process;
  }

  /// Holistic Trace Analysis reads one file for each rank, and takes one with no rank for rank 0. So beside ranks, the
  /// others go where it does not look.
  std::string file_for(const Process& process) {
    if (stands_for_rank(process)) return fmt::format("rank{}.json", process.rank.value_or(0));
    std::string stem = process.pid ? fmt::format("process{}", *process.pid) : "process";
    if (std::ranges::any_of(survey_.processes(), [](const Process* one) { return one->rank.has_value(); })) {
      std::error_code error;
      if (std::filesystem::create_directory(destination_.draft() / "others", error); error)
        destination_.fail(error.message());
      stem.insert(0, "others/");
    }
    const int copy = ++stems_[stem];
    return copy == 1 ? fmt::format("{}.json", stem) : fmt::format("{}-{}.json", stem, copy);
  }

  void begin_file(const std::string& name, const std::vector<const Process*>& processes) {
    std::string header = R"({"schemaVersion": 1, "displayTimeUnit": "ms", "baseTimeNanoseconds": 0,)";
    if (processes.size() == 1 && stands_for_rank(*processes.front())) {
      header += fmt::format("\n\"distributedInfo\": {{\"rank\": {}", processes.front()->rank.value_or(0));
      if (const std::optional<std::int64_t> size = survey_.job_size())
        header += fmt::format(R"(, "world_size": {})", *size);
      header += "},";
    }
    std::set<std::string_view> hosts;
    std::set<std::string> devices;
    for (const Process* process : processes) {
      hosts.insert(process->host);
      if (!process->gpu.devices.empty()) devices.insert(describe_devices(*process));
    }
    if (hosts.size() == 1 && !hosts.begin()->empty()) {
      append_json(header += "\n\"host_name\": ", *hosts.begin());
      header += ',';
    }
    header += fmt::format("\n\"deviceProperties\": [{}],", devices.size() == 1 ? *devices.begin() : "");
    out_.emplace(destination_, false, name).write(header + "\n\"traceEvents\": [");
    is_first_ = true;
  }

  static void start(std::string& json, std::string_view phase, std::string_view kind, std::string_view name,
                    const Track& track, Nanos time) {
    json.assign(R"({"ph": ")").append(phase);
    if (!kind.empty()) json.append(R"(", "cat": ")").append(kind);
    append_json(json += R"(", "name": )", name);
    append_json(json += R"(, "pid": )", track.pid);
    append_json(json += R"(, "tid": )", track.tid);
    append_microseconds(json += R"(, "ts": )", time);
  }

  static void add_arguments(std::string& json, const Slice& slice) {
    json += R"(, "args": {)";
    for (const Argument& argument : slice.arguments) {
      json.append(&argument == slice.arguments.data() ? "\"" : ", \"").append(argument.name).append("\": ");
      std::visit([&](const auto& value) { append_json(json, value); }, argument.value);
    }
    json += '}';
  }

  /// It lacks its closing brace.
  void write(std::string& event) {
    out_.value().write(std::exchange(is_first_, false) ? "\n" : ",\n");
    out_.value().write(event += '}');
  }

  const Destination& destination_;
  const Survey& survey_;
  std::optional<OutputStream> out_;
  bool is_first_ = true;
  std::map<std::string, int> stems_;
  std::string process_name_;
  std::string line_;
  std::unordered_map<std::uint64_t, std::vector<Open>> open_;  // by track
};

}  // namespace

std::unique_ptr<TraceWriter> make_chrome_writer(const Destination& destination, const Survey& survey) {
  return std::make_unique<ChromeWriter>(destination, survey);
}

}  // namespace layertrace::exports
