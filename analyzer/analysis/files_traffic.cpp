#include "analyzer/analysis/files_traffic.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace layertrace::analysis {

void SizeCounts::add(std::uint64_t bytes) {
  constexpr std::size_t kMostExact = 512;
  auto entry = sums_.find(bytes);
  if (entry == sums_.end()) {
    const int dropped = sums_.size() < kMostExact ? 0 : std::max(static_cast<int>(std::bit_width(bytes)) - 5, 0);
    entry = sums_.try_emplace(bytes >> dropped << dropped).first;
  }
  ++entry->second.calls;
  entry->second.bytes += bytes;
}

std::optional<std::uint64_t> SizeCounts::median() const {
  std::uint64_t calls = 0;
  for (const auto& [size, sum] : sums_) calls += sum.calls;
  std::uint64_t so_far = 0;
  for (const auto& [size, sum] : sums_) {
    so_far += sum.calls;
    if (2 * so_far >= calls) return size;
  }
  return {};
}

std::map<std::uint64_t, SizeCounts::Sum> SizeCounts::by_power_of_two() const {
  std::map<std::uint64_t, Sum> powers;
  for (const auto& [size, sum] : sums_) {
    powers[std::bit_floor(size)].calls += sum.calls;
    powers[std::bit_floor(size)].bytes += sum.bytes;
  }
  return powers;
}

void Timeline::make_room(Nanos start, Nanos end) {
  if (!bins_.empty()) {
    start = std::min(start, start_of(0));
    end = std::max(end, start_of(bins_.size() - 1));
  }
  const int old_shift = shift_;
  while ((end >> shift_) - (start >> shift_) >= kMostBins) ++shift_;
  const Nanos old_first = std::exchange(first_, start >> shift_);
  const std::vector<Bin> old = std::exchange(bins_, std::vector<Bin>((end >> shift_) - first_ + 1));
  for (std::size_t index = 0; index < old.size(); ++index) {
    Bin& bin = bins_[((old_first + static_cast<Nanos>(index)) >> (shift_ - old_shift)) - first_];
    for (std::size_t series = 0; series < bin.size(); ++series) bin[series] += old[index][series];
  }
}

void Timeline::add(Series series, Nanos end, Nanos duration, std::uint64_t bytes) {
  if (bytes == 0 || end < 0) return;
  Nanos start = end - std::clamp<Nanos>(duration, 0, end);
  if ((start >> shift_) < first_ || (end >> shift_) - first_ >= std::ssize(bins_)) make_room(start, end);
  std::size_t bin = (start >> shift_) - first_;
  for (; start < end && start_of(bin) <= end - width(); ++bin) {
    const Nanos edge = start_of(bin + 1);
    const auto part = static_cast<std::uint64_t>(static_cast<__uint128_t>(bytes) * (edge - start) / (end - start));
    bins_[bin][series] += part;
    bytes -= part;
    start = edge;
  }
  bins_[bin][series] += bytes;
}

void Flow::add(const FileAccess& access, std::optional<Continuity::Step> step) {
  bytes += access.bytes;
  stdio_bytes += access.through_stdio ? access.bytes : 0;
  if (step) {
    ++placed_calls;
    jumps += step->jumps ? 1 : 0;
    scattered += step->is_scattered ? 1 : 0;
  }
  if (access.duration) busy.add(access.time, *access.duration);
  untimed_bytes += access.duration ? 0 : access.bytes;
  // What stdio moved without a time, it moved by calls that were not seen.
  if (access.action == FileAction::kFlush || (!access.duration && access.through_stdio)) return;
  ++calls;
  if (access.bytes == 0) return;
  sizes.add(access.bytes);
  if (access.duration) latency.add(*access.duration);
}

std::optional<double> Flow::bytes_per_second() const {
  if (busy.total() <= 0 || bytes == 0 || untimed_bytes > bytes / 100) return {};
  return static_cast<double>(bytes - untimed_bytes) * 1e9 / static_cast<double>(busy.total());
}

std::string_view Flow::pattern() const {
  constexpr std::uint64_t kFewestCalls = 10;
  if (placed_calls == 0 || (scattered != 0 && placed_calls < kFewestCalls)) return {};
  if (scattered <= placed_calls / 10) return "sequential";
  return scattered >= placed_calls / 2 ? "random" : "mixed";
}

void PageLoad::add(const MappingLooked& look) {
  const std::uint64_t bytes = look.touched.value_or(0);
  if (bytes == 0) return;
  touched += bytes;
  growing.add(look.time, look.duration);
  if (!look.was_populated) return;
  populated += bytes;
  populating.add(look.time, look.duration);
}

void Traffic::enter(const Process* process) {
  if (std::exchange(latest_process, process) == process) return;
  for (ProcessTime* time : {&reads.busy, &writes.busy, &pages.growing, &pages.populating}) time->next_process();
}

void Traffic::add(const FileAccess& access, std::optional<Continuity::Step> step, std::optional<std::uint64_t> again) {
  const Nanos duration = access.duration.value_or(0);
  errors += access.failed ? 1 : 0;
  switch (access.action) {
    case FileAction::kOpen: opens += access.failed ? 0 : 1; break;
    case FileAction::kRead:
      reads.add(access, step);
      note_loading(access.time, duration);
      timeline.add(Timeline::kRead, access.time, duration, access.bytes);
      reread += again.value_or(0);
      maybe_reread += again ? 0 : access.bytes;
      break;
    case FileAction::kWrite:
    case FileAction::kFlush:
      writes.add(access, step);
      timeline.add(Timeline::kWritten, access.time, duration, access.bytes);
      break;
    case FileAction::kSync:
      ++syncs;
      sync_time += duration;
      break;
    case FileAction::kMap:
      mapped_bytes += access.bytes;
      map_time += duration;
      break;
    case FileAction::kClose:
    case FileAction::kDuplicate: break;
  }
}

void Traffic::add(const RoutedTransfer& transfer) {
  Flow& flow = transfer.action == FileAction::kRead ? reads : writes;
  flow.direct_bytes += transfer.is_direct ? transfer.bytes : 0;
  flow.async_bytes += transfer.is_async ? transfer.bytes : 0;
}

void Traffic::add(const MappingLooked& look) {
  pages.add(look);
  note_loading(look.time, look.duration);
  timeline.add(Timeline::kTouched, look.time, look.duration, look.touched.value_or(0));
}

void Traffic::note_loading(Nanos end, Nanos duration) {
  const auto [first, last] = loading.value_or(std::pair(end, end));
  loading = {std::min(first, end - duration), std::max(last, end)};
}

std::optional<std::uint64_t> Traffic::reread_bytes() const {
  return maybe_reread > reads.bytes / 100 ? std::nullopt : std::optional(reread);
}

}  // namespace layertrace::analysis
