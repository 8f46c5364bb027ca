#include "analyzer/structure/launch_log.h"

#include <fmt/format.h>

#include <charconv>
#include <ranges>
#include <set>

#include "analyzer/derive/work_traits.h"
#include "analyzer/model/demangle.h"

namespace layertrace::structure {
namespace {

std::uint8_t hash_of(const std::array<std::uint32_t, 3>& grid, const std::array<std::uint32_t, 3>& block) {
  std::size_t hash = 0;
  for (const auto& sizes : {grid, block}) {
    for (const std::uint32_t size : sizes) hash = IntegerHash()(hash + size);
  }
  return static_cast<std::uint8_t>(hash >> 24U);
}

Launch::Sort sort_of(const GpuWork& work) {
  using enum Launch::Sort;
  if (work.kind == WorkKind::kKernel) return kKernel;
  if (work.direction == CopyDirection::kHostToDevice) return kUpload;
  return work.direction == CopyDirection::kDeviceToHost ? kDownload : kOtherTransfer;
}

/// Each size in a name such as "sgemm_ m=9 n=9 k=64", and the name with a * wherever it has that size.
std::map<std::uint64_t, std::string> patterns_of(std::string_view name) {
  std::vector<std::pair<std::uint64_t, std::string_view>> sizes;
  for (std::size_t at = name.find('='); at != std::string_view::npos; at = name.find('=', at + 1)) {
    std::uint64_t size = 0;
    const char* const digits = name.data() + at + 1;
    const auto [end, error] = std::from_chars(digits, name.data() + name.size(), size);
    if (error == std::errc()) sizes.emplace_back(size, std::string_view(digits, end));
  }
  std::map<std::uint64_t, std::string> patterns;
  for (const auto& [size, digits] : std::views::reverse(sizes)) {
    patterns.try_emplace(size, name).first->second.replace(digits.data() - name.data(), digits.size(), 1, '*');
  }
  return patterns;
}

/// A model's own widths are few, and far apart.
bool are_lengths(const std::set<std::uint64_t>& sizes) {
  constexpr std::size_t kMostWidths = 7;
  return sizes.size() > kMostWidths || std::ranges::any_of(sizes, [&](auto size) { return sizes.contains(size + 1); });
}

}  // namespace

LaunchLog::LaunchLog(EventBus& bus, derive::Trackers& trackers, const Catalog& catalog, bool has_gpu)
    : trackers_(trackers), catalog_(catalog), has_gpu_(has_gpu) {
  bus.on(this, &LaunchLog::on_work);
  bus.on(this, &LaunchLog::on_host_launch);
  bus.on(this, &LaunchLog::on_library_call);
  bus.on<ApiCallBegan>([this](const ApiCallBegan& call) { end_interlude(call); });
  bus.on<Submission>([this](const Submission& call) { end_interlude(call); });
  bus.on<RangeEnd>([this](const RangeEnd& end) {
    std::uint8_t& least = interlude_of(end.thread).least_depth;
    least = std::min<std::size_t>(least, trackers_.ranges.depth(end.thread));
  });
  bus.on<ApiCall>([this](const ApiCall& call) {
    const auto [entry, is_new] = waits_.try_emplace(call.function);
    if (is_new) entry.value() = catalog_[call.function].ends_with("Synchronize");
    if (entry->second) interlude_of(call.thread).waited = true;
  });
}

LaunchLog::Interlude& LaunchLog::interlude_of(ThreadId thread) {
  return open_interludes_.try_emplace(thread, Interlude{0, UINT8_MAX, false}).first.value();
}

void LaunchLog::end_interlude(const Moment& moment) {
  const auto open = open_interludes_.find(moment.thread);
  if (open == open_interludes_.end()) return;
  interludes[moment.thread].push_back({moment.time, open->second.least_depth, open->second.waited});
  open_interludes_.erase(moment.thread);
}

/// A kernel whose name tells nothing takes its class from the library call that launched it.
std::uint32_t LaunchLog::symbol_of(NameId name, derive::OperationId operation) {
  const auto [entry, is_new] =
      symbol_ids_.try_emplace({name, name == NameId{} ? operation : derive::OperationId{}}, symbols.size());
  if (is_new) {
    const std::string text = demangle(catalog_[name]);
    symbols.push_back({text, classify(text)});
  }
  Symbol& symbol = symbols[entry->second];
  if (operation != derive::OperationId{} && symbol.kind == OperatorClass::kOther) {
    const derive::LibraryOperation& what = trackers_.libraries[operation];
    symbol.kind = derive::class_of(what.operation);
    if (symbol.name.empty()) symbol.name = fmt::format("{} {}", catalog_[what.function], what.shape);
  }
  return entry->second;
}

void LaunchLog::merge_lengths() {
  if (has_gpu_ || !has_library_calls) return;
  std::map<std::string, std::set<std::uint64_t>> families;
  for (const Symbol& symbol : symbols) {
    for (const auto& [size, pattern] : patterns_of(symbol.name)) families[pattern].insert(size);
  }
  std::erase_if(families, [](const auto& family) { return !are_lengths(family.second); });

  std::map<std::string, std::uint32_t> merged;
  HashMap<std::uint32_t, std::pair<std::uint32_t, bool>> moves;  // to a symbol, and whether the length is over one
  for (std::uint32_t id = 0, count = symbols.size(); id < count; ++id) {
    std::size_t largest = 0;
    for (const auto& [size, pattern] : patterns_of(symbols[id].name)) {
      const auto family = families.find(pattern);
      if (family == families.end() || family->second.size() <= largest) continue;
      largest = family->second.size();
      const auto [entry, is_new] = merged.try_emplace(pattern, symbols.size());
      if (is_new) symbols.push_back({pattern, symbols[id].kind});
      moves[id] = {entry->second, size > 1};
    }
  }
  for (Launch& launch : launches) {
    if (const auto move = moves.find(launch.symbol); move != moves.end())
      std::tie(launch.symbol, launch.shape) = move->second;
  }
}

void LaunchLog::add(const Launch& launch, bool early) {
  launches.push_back(launch);
  is_early.push_back(early);
}

void LaunchLog::on_work(const derive::PlacedWork& placed) {
  const GpuWork& work = placed.work;
  Launch launch{work.time,
                static_cast<float>(placed.launch_duration.value_or(0)),
                static_cast<float>(work.duration.value_or(0)),
                0,
                work.kind == WorkKind::kKernel ? symbol_of(work.name, placed.origin.operation) : 0,
                placed.origin.layer,
                placed.origin.stack,
                ThreadId{},
                static_cast<std::uint8_t>(work.device),
                hash_of(work.grid, work.block),
                sort_of(work),
                work.graph_node != 0};
  if (placed.launch) {
    std::tie(launch.time, launch.thread) = std::pair(placed.launch->time, placed.launch->thread);
    launch.call = static_cast<std::uint32_t>(placed.launch_serial);
    latest_[work.stream] = launches.size();
    return add(launch);
  }
  // Its stream's order tells where it came among the rest.
  const auto latest = latest_.find(work.stream);
  if (latest == latest_.end()) return add(launch, true);
  const Launch& before = launches[latest->second];
  std::tie(launch.time, launch.thread, launch.call) = std::tie(before.time, before.thread, before.call);
  add(launch);
}

void LaunchLog::on_host_launch(const KernelLaunch& launch) {
  if (has_gpu_ || launch.failed) return;
  end_interlude({launch.time - launch.duration, launch.thread});
  add({launch.time - launch.duration, static_cast<float>(launch.duration), 0,
       static_cast<std::uint32_t>(launches.size() + 1), symbol_of(launch.name, {}),
       trackers_.ranges.innermost(launch.thread), launch.stack, launch.thread, 0, hash_of(launch.grid, launch.block)});
}

void LaunchLog::on_library_call(const derive::LibraryCallEnded& call) {
  has_library_calls = true;
  if (has_gpu_ || call.error != 0) return;
  end_interlude({call.time - call.duration, call.thread});
  add({call.time - call.duration, static_cast<float>(call.duration), 0, static_cast<std::uint32_t>(launches.size() + 1),
       symbol_of({}, call.operation), trackers_.ranges.innermost(call.thread), StackId{}, call.thread});
}

}  // namespace layertrace::structure
