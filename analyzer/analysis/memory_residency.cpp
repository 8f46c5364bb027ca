#include "analyzer/analysis/memory_residency.h"

#include <algorithm>

namespace layertrace::analysis {
namespace {

/// So that sums of a damaged capture's sizes do not overflow.
std::int64_t bounded(std::uint64_t bytes) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, 1ULL << 60U));
}

}  // namespace

MemoryResidency::MemoryResidency(const Context& context, LiveBytes live_bytes)
    : context_(context), live_bytes_(std::move(live_bytes)) {
  context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { current_ = {&event.process}; });
  context.bus.on(this, &MemoryResidency::on_mapping);
  context.bus.on(this, &MemoryResidency::on_sample);
  context.bus.on<Unmapping>([this](const Unmapping& event) {
    current_.last_unmapped[event.thread] = remove(event.address, event.size).value_or(Backing::kOther);
  });
  context.bus.on<PoolLevel>([this](const PoolLevel& level) {
    std::uint64_t& bytes = current_.device_tensors[level.device];
    bytes =
        level.change < 0 ? bytes - std::min(bytes, -static_cast<std::uint64_t>(level.change)) : bytes + level.change;
  });
}

void MemoryResidency::on_mapping(const MappingBacked& event) {
  remove(event.address, event.size);
  const std::uint64_t end = current_.process->page_end(event.address, event.size);
  if (end <= event.address) return;
  const Backing backing = event.backing != Backing::kAsBefore
                              ? event.backing
                              : current_.last_unmapped.try_emplace(event.thread, Backing::kOther).first->second;
  current_.mappings[event.address] = {end, backing};
  current_.mapped[index_of(backing)] += end - event.address;
}

std::optional<MappingBacked::Backing> MemoryResidency::remove(std::uint64_t start, std::uint64_t size) {
  std::map<std::uint64_t, Mapping>& mappings = current_.mappings;
  const std::uint64_t end = current_.process->page_end(start, size);
  auto entry = mappings.upper_bound(start);
  if (entry != mappings.begin() && std::prev(entry)->second.end > start) --entry;
  std::optional<Backing> found;
  while (start < end && entry != mappings.end() && entry->first < end) {
    const auto [first, mapping] = *entry;
    entry = mappings.erase(entry);
    if (first < start) mappings[first] = {start, mapping.backing};
    if (mapping.end > end) mappings[end] = mapping;
    current_.mapped[index_of(mapping.backing)] -= std::min(mapping.end, end) - std::max(first, start);
    found = found.value_or(mapping.backing);
  }
  return found;
}

void MemoryResidency::on_sample(const SystemSample& sample) {
  // A recording that begins late is sampled at its first call too.
  if (sample.occasion == SystemSample::Occasion::kStart ||
      (current_.process->stretch.is_late() && current_.at_start == 0))
    current_.at_start = sample.anonymous_bytes.value_or(0) + sample.swap_bytes.value_or(0);
  if (!context_.covers(sample.time) || !sample.rss_bytes) return;
  std::uint64_t tensors = live_bytes_(Space::kTensor, sample.time);
  for (const auto& [device, bytes] : current_.device_tensors) tensors -= std::min(tensors, bytes);
  const auto mapped = [&](Backing backing) { return bounded(current_.mapped[index_of(backing)]); };
  Row row{current_.process,
          sample,
          current_.at_start,
          bounded(live_bytes_(Space::kHost, sample.time) + tensors),
          mapped(Backing::kAnonymous),
          mapped(Backing::kNothing),
          mapped(Backing::kOther)};
  if (rows_.empty() || rows_.back().process != current_.process) rows_.insert(rows_.end(), 2, row);
  Row& most_allocated = rows_[rows_.size() - 2];
  if (row.heap + row.anonymous_mapped >= most_allocated.heap + most_allocated.anonymous_mapped) most_allocated = row;
  row.is_most_resident = true;
  if (sample.rss_bytes >= rows_.back().sample.rss_bytes) rows_.back() = row;
}

Reading MemoryResidency::Row::excess() const {
  // What was there at a late start may have been freed since.
  if (!sample.anonymous_bytes || process->stretch.is_late()) return {};
  return *sample.anonymous_bytes + sample.swap_bytes.value_or(0) - at_start - heap - anonymous_mapped;
}

Table MemoryResidency::table() const {
  const auto sampled = [](Reading SystemSample::*figure) {
    return [figure](const Row& row) { return row.sample.*figure; };
  };
  const auto excess = [](std::int64_t sign) {
    return [sign](const Row& row) {
      const Reading bytes = row.excess();
      return bytes ? Cell(std::max<std::int64_t>(sign * *bytes, 0)) : Cell();
    };
  };
  const auto mapped = [](auto Row::*bytes) {
    return [bytes](const Row& row) { return null_unless(row.process->recorded.mappings, row.*bytes); };
  };
  return make_table<Row>(
      "resident_memory", "Each process at two of its samples: what it had asked for, and what is left over.", rows_,
      {{"pid", Unit::kId, "The process.", [](const Row& row) { return row.process->pid; }},
       {"program", Unit::kText, "Its name.", [](const Row& row) { return row.process->name(); }},
       {"sample", Unit::kText, "most_allocated, by heap and anonymous mappings, or most_resident. They may be one.",
        [](const Row& row) { return row.is_most_resident ? "most_resident" : "most_allocated"; }},
       {"time_ns", Unit::kNanos, "That sample, since the capture began.",
        [](const Row& row) { return row.sample.time; }},
       {"rss_bytes", Unit::kBytes, "Resident: the sum of the next three.", sampled(&SystemSample::rss_bytes)},
       {"file_bytes", Unit::kBytes, "Pages of mapped files, code among them.", sampled(&SystemSample::file_bytes)},
       {"shared_bytes", Unit::kBytes, "Shared memory, and files in tmpfs.", sampled(&SystemSample::shared_bytes)},
       {"anonymous_bytes", Unit::kBytes, "The rest: the sum of the next four, less the two after them.",
        sampled(&SystemSample::anonymous_bytes)},
       {"heap_bytes", Unit::kBytes, "Live blocks as asked for, with tensors on the CPU.",
        [](const Row& row) { return null_unless(row.process->recorded.heap, row.heap); }},
       {"anonymous_mapped_bytes", Unit::kBytes, "The program's private anonymous mappings, touched or not.",
        mapped(&Row::anonymous_mapped)},
       {"at_start_bytes", Unit::kBytes, "There before its first recorded call: inherited, or written by the loader.",
        [](const Row& row) { return null_unless(row.sample.anonymous_bytes.has_value(), row.at_start); }},
       {"unexplained_bytes", Unit::kBytes,
        "Resident beyond those three, at least: the allocator's overhead and free memory, stacks, globals, the shim.",
        excess(1)},
       {"untouched_bytes", Unit::kBytes, "Asked for but not resident, at least. It and the last offset each other.",
        excess(-1)},
       {"swap_bytes", Unit::kBytes, "Swapped out.", sampled(&SystemSample::swap_bytes)},
       {"file_mapped_bytes", Unit::kBytes, "The length of the program's file and shared mappings.",
        mapped(&Row::other_mapped)},
       {"inaccessible_bytes", Unit::kBytes, "Anonymous mappings made with no access. Any use of them is unexplained.",
        mapped(&Row::inaccessible)}});
}

}  // namespace layertrace::analysis
