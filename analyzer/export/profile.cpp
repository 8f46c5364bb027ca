#include "analyzer/export/profile.h"

#include "analyzer/analysis/essentials.h"
#include "analyzer/analysis/memory_sites.h"
#include "analyzer/export/partial_report.h"
#include "analyzer/model/error.h"
#include "analyzer/table/heap_sampling.h"

namespace layertrace::exports {
namespace {

using derive::RangeNodeId;
using Amount = analysis::MemorySites::Amount;

/// What each stack allocated in each layer, or held at the peak.
class HeapSites {
 public:
  HeapSites(const analysis::Context& context, ProfileKind kind) : places_(context) {
    if (kind == ProfileKind::kPeak) {
      context.bus.on<analysis::MemorySites::Totals>([this](const analysis::MemorySites::Totals& totals) {
        for (const analysis::MemorySites::Site& site : totals.sites) {
          if (site.at_peak.blocks != 0) amounts_[{{site.space, site.stack}, site.layer}] = site.at_peak;
        }
      });
      return;
    }
    context.bus.on<derive::BlockAllocated>([this, from = context.window.from](const derive::BlockAllocated& block) {
      if (block.time < from) return;
      const bool is_in_step = places_.step_at(block.time, block.thread) != nullptr;
      Amount& amount = amounts_[{{block.space, block.stack}, places_.layer_at(block.time, block.thread, is_in_step)}];
      amount = {amount.bytes + block.size, amount.blocks + block.count};
    });
  }

  /// While the analyses last.
  void add_samples(Profile& profile, const Input& input) const {
    std::vector<std::pair<Key, Amount>> sorted(amounts_.begin(), amounts_.end());
    std::ranges::sort(sorted, {}, &std::pair<Key, Amount>::first);
    profile.samples.reserve(sorted.size());
    for (const auto& [key, amount] : sorted) {
      const auto [space, id] = key.first;
      const std::string& path = profile.paths.try_emplace(std::string(places_.path_of(key.second).text())).first->first;
      profile.samples.push_back({stack_cell(input, id, is_cuda(space)), static_cast<std::int64_t>(amount.blocks),
                                 static_cast<std::int64_t>(amount.bytes), path, kSpaceNames[index_of(space)]});
    }
  }

 private:
  using Key = std::pair<std::pair<Space, StackId>, RangeNodeId>;

  analysis::MemoryPlaces places_;
  HashMap<Key, Amount> amounts_;
};

std::int64_t integer(const Cell& cell) {
  const auto* value = std::get_if<std::int64_t>(&cell.value());
  return value == nullptr ? 0 : *value;
}

/// The rows of `memory` that were recorded. Throws Error unless the wanted space, or any, is among them.
std::vector<Table::Row> recorded_spaces(const Request& request, const Tables& report) {
  std::vector<Table::Row> rows = table_named(report, "memory").all();
  std::erase_if(rows, [](const Table::Row& row) { return row["allocations"].is_null(); });
  if (rows.empty()) throw Error("no memory was recorded, so there is no such profile");
  std::vector<std::string_view> names(rows.size());
  std::ranges::transform(rows, names.begin(), [](const Table::Row& row) { return row["space"].text(); });
  if (!request.space.empty() && std::ranges::find(names, request.space) == names.end())
    throw Error("no {} memory was recorded; there is {}", request.space, fmt::join(names, ", "));
  return rows;
}

/// By default the heap. An imported trace has none, and gives its largest space.
std::string_view choose_space(const Request& request, const Input& input, const Tables& report, Profile& profile) {
  const std::vector<Table::Row> rows = recorded_spaces(request, report);
  if ((request.space.empty() || request.space == "host") && is_sampled(report, "host")) {
    profile.notes.emplace_back("the heap was sampled, so its sizes and counts are estimates");
    profile.comments.emplace_back("Estimates, from a sample of the heap");
  }
  if (!request.space.empty()) return request.space;
  const auto peak = [](const Table::Row& row) { return row["peak_bytes"].number(); };
  const bool is_imported = std::ranges::all_of(input.source.processes(), &Process::imported);
  const std::string_view chosen = (is_imported ? std::ranges::max(rows, {}, peak) : rows.front())["space"].text();
  std::vector<std::string> others;
  for (const Table::Row& row : rows) {
    if (row["space"].text() != chosen && peak(row) > 0)
      others.push_back(fmt::format("{} (peak {})", row["space"].text(), row.human("peak_bytes")));
  }
  if (!others.empty())
    profile.notes.push_back(fmt::format("this is {} memory; --space also takes {}", chosen, fmt::join(others, ", ")));
  return chosen;
}

void add_leaks(Profile& profile, const Request& request, const Tables& report) {
  recorded_spaces(request, report);
  for (const Table::Row& row : table_named(report, "leaks").all()) {
    const std::string_view space = row["space"].text();
    if ((row["kind"].text() == "retained" && !request.retained) || (!request.space.empty() && space != request.space))
      continue;
    profile.samples.push_back({row["stack"], integer(row["count"]), integer(row["total_bytes"]), row["layer"].text(),
                               space, row["kind"].text()});
  }
}

void add_cpu(Profile& profile, const Tables& report) {
  std::vector<Nanos> periods;
  for (const Table::Row& row : table_named(report, "cpu_sampling").all()) {
    if (!row["period_ns"].is_null()) periods.push_back(integer(row["period_ns"]));
  }
  if (periods.empty()) throw Error("CPU time was not sampled; record with --cpu, and see `layertrace cpu` if you did");
  if (std::ranges::count(periods, periods.front()) == std::ssize(periods)) profile.period = periods.front();
  for (const Table::Row& row : table_named(report, "cpu_paths").all()) {
    profile.samples.push_back(
        {row["stack"], integer(row["samples"]), integer(row["cpu_ns"]), row["path"].text(), "", row["place"].text()});
  }
}

/// A parent comes before its children.
void name_layers(Profile& profile, const Tables& report) {
  for (const Table::Row& row : table_named(report, "layers").all()) {
    std::vector<std::string_view> names{row["name"].text()};
    if (const auto parent = profile.paths.find(row["parent"].text()); parent != profile.paths.end())
      names.insert(names.end(), parent->second.begin(), parent->second.end());
    profile.paths[std::string(row["path"].text())] = std::move(names);
  }
}

}  // namespace

Profile make_profile(const Request& request, const Input& input, Tables& report) {
  Profile profile{request.profile, request.by_layer};
  const bool is_of_heap = request.profile == ProfileKind::kHeap || request.profile == ProfileKind::kPeak;
  std::optional<HeapSites> sites;
  report::Guest guest;
  if (is_of_heap) {
    guest.arrive = [&](const analysis::Context& context) { sites.emplace(context, request.profile); };
    guest.leave = [&] { sites.value().add_samples(profile, input); };
  }
  std::vector<AnalysisMaker*> makers{request.profile == ProfileKind::kCpu ? analysis::make_cpu : analysis::make_memory};
  if (request.profile == ProfileKind::kLeaks) makers.push_back(analysis::make_leaks);
  report = build_partial_report(input, input.progress, makers, guest);
  if (is_of_heap) {
    const std::string_view space = choose_space(request, input, report, profile);
    std::erase_if(profile.samples, [&](const Profile::Sample& sample) { return sample.space != space; });
    profile.comments.push_back(fmt::format("Space: {}", space));
  }
  if (request.profile == ProfileKind::kLeaks) add_leaks(profile, request, report);
  if (request.profile == ProfileKind::kCpu) add_cpu(profile, report);
  name_layers(profile, report);

  const Table::Row summary = table_named(report, "summary").all().front();
  profile.duration = integer(summary["wall_ns"]);
  if (!summary["command"].is_null()) profile.comments.push_back(fmt::format("Command: {}", summary["command"].text()));
  for (const Table::Row& row : table_named(report, "diagnostics").where("severity", "error"))
    profile.comments.push_back(fmt::format("Incomplete: {}", row["message"].text()));
  return profile;
}

std::vector<Frame> Profile::frames_of(const Sample& sample) const {
  std::vector<Frame> frames = sample.stack.frames();
  const auto names = paths.find(sample.layer);
  // An imported tensor has a layer and no stack.
  const bool has_layers = (by_layer || frames.empty()) && names != paths.end() && !names->second.empty();
  if (frames.empty() && (!has_layers || kind == ProfileKind::kCpu))
    frames.push_back({kind == ProfileKind::kCpu ? "(unknown code)" : "(no stack)"});
  if (sample.kind == "shim") frames.insert(frames.begin(), {"(layertrace's shim)"});
  if (has_layers) {
    for (const std::string_view name : names->second) frames.push_back({name});
  }
  return frames;
}

void for_each_sample(const Profile& profile, const Progress& progress,
                     const std::function<void(const Profile::Sample&, const std::vector<Frame>&)>& visit) {
  constexpr std::size_t kBetweenReports = 256;
  for (std::size_t index = 0; index < profile.samples.size(); ++index) {
    if (index % kBetweenReports == 0) progress("naming stacks", ratio(index, profile.samples.size()).number());
    visit(profile.samples[index], profile.frames_of(profile.samples[index]));
  }
}

std::string label_of(const Frame& frame) {
  if (frame.function.empty()) return fmt::format("{}+{:#x}", frame.module, frame.offset);
  // The CPU tables make one function of all that a module leaves unnamed.
  return frame.function == "(no symbol)" ? fmt::format("(no symbol in {})", frame.module) : std::string(frame.function);
}

}  // namespace layertrace::exports
