#include "preload/runtime/page_sample.h"

#include <algorithm>
#include <array>
#include <optional>

#include "preload/sys/memory.h"
#include "preload/sys/syscall.h"
#include "preload/sys/word_map.h"

namespace layertrace::runtime {
namespace {

using sys::page_bytes;

/// As much of a run as lies in some range.
struct Piece {
  std::uint32_t all() const { return static_cast<std::uint32_t>(((std::uint64_t{1} << count) - 1) << shift); }

  std::uint64_t page;
  std::uint64_t count;
  std::uint64_t shift;  // of its first page's bit
};

// std::popcount would call into libgcc.
unsigned count_bits(std::uint32_t bits) {
  unsigned count = 0;
  for (; bits != 0; bits &= bits - 1) ++count;
  return count;
}

template <class Item, class Test>
std::uint32_t bits_where(const std::array<Item, PageSample::kRunPages>& items, Piece piece, Test test) {
  std::uint32_t bits = 0;
  for (std::uint64_t index = 0; index < piece.count; ++index) bits |= (test(items[index]) ? 1U : 0U) << index;
  return bits << piece.shift;
}

std::optional<std::uint32_t> cached_pages(std::uintptr_t origin, Piece piece) {
  std::array<unsigned char, PageSample::kRunPages> states{};
  if (sys::call(SYS_mincore, origin + piece.page * page_bytes(), piece.count * page_bytes(), states.data()) != 0)
    return {};
  return bits_where(states, piece, [](unsigned char state) { return (state & 1U) != 0; });
}

std::optional<std::uint32_t> present_pages(int page_map, std::uintptr_t origin, Piece piece) {
  constexpr unsigned kSwappedBit = 62;  // and above it, "present"
  std::array<std::uint64_t, PageSample::kRunPages> entries{};
  const auto bytes = static_cast<long>(piece.count * sizeof entries[0]);
  const std::uint64_t at = (origin + piece.page * page_bytes()) / page_bytes() * sizeof entries[0];
  if (page_map < 0 || sys::call(SYS_pread64, page_map, entries.data(), bytes, at) != bytes) return {};
  return bits_where(entries, piece, [](std::uint64_t entry) { return entry >> kSwappedBit != 0; });
}

}  // namespace

std::size_t PageSample::runs_for(PageRange pages) {
  return std::min((pages.end - pages.first + kRunPages - 1) / kRunPages, kMostRuns);
}

PageSample::PageSample(PageRange pages, std::uint64_t bytes, std::span<Run> runs)
    : pages_(pages),
      bytes_(bytes),
      runs_(runs),
      sampled_pages_(std::min(pages.end - pages.first, runs.size() * kRunPages)) {
  for_each_run(pages, [](Run& run, Piece piece) { run = {piece.all(), 0}; });
}

template <class Visit>
void PageSample::for_each_run(PageRange within, Visit visit) const {
  const std::uint64_t length = pages_.end - pages_.first;
  for (std::uint64_t index = 0; index < runs_.size(); ++index) {
    std::uint64_t start = pages_.first + index * kRunPages;
    if (is_sampled()) {
      // Somewhere in its share, or the runs could keep step with a model's repeating tensors.
      const std::uint64_t share = length * index / kMostRuns;
      const std::uint64_t room = length * (index + 1) / kMostRuns - share - kRunPages;
      start = pages_.first + share + sys::mix(0, index) % (room + 1);
    }
    const std::uint64_t first = std::max(start, within.first);
    const std::uint64_t end = std::min({start + kRunPages, within.end, pages_.end});
    if (first < end) visit(runs_[index], Piece{first, end - first, first - start});
  }
}

std::uint64_t PageSample::scaled(std::uint64_t count) const {
  const std::uint64_t rest = count % sampled_pages_ * (pages_.end - pages_.first) / sampled_pages_;
  return count / sampled_pages_ * bytes_ + rest * page_bytes();
}

std::uint64_t PageSample::note_uncached(std::uintptr_t origin, PageRange mapped) {
  std::uint64_t count = 0;
  for_each_run(mapped, [&](Run& run, Piece piece) {
    const std::uint32_t cached = cached_pages(origin, piece).value_or(piece.all());
    run.uncached |= piece.all() & ~cached;
    count += count_bits(cached);
  });
  return scaled(count);
}

bool PageSample::can_change(PageRange mapped) const {
  bool found = false;
  for_each_run(mapped, [&](Run& run, Piece piece) { found |= ((run.untouched | run.uncached) & piece.all()) != 0; });
  return found;
}

bool PageSample::look(int page_map, std::uintptr_t origin, PageRange mapped, Change& change) {
  change.touched -= scaled(touched_pages_);
  change.arrived -= scaled(arrived_pages_);
  bool is_known = true;
  for_each_run(mapped, [&](Run& run, Piece piece) {
    if ((run.untouched & piece.all()) != 0) {
      const std::optional<std::uint32_t> present = present_pages(page_map, origin, piece);
      is_known &= present.has_value();
      touched_pages_ += count_bits(run.untouched & present.value_or(0));
      run.untouched &= ~present.value_or(0);
    }
    if ((run.uncached & piece.all()) != 0) {
      const std::uint32_t cached = cached_pages(origin, piece).value_or(0);
      arrived_pages_ += count_bits(run.uncached & cached);
      run.uncached &= ~cached;
    }
  });
  change.touched += scaled(touched_pages_);
  change.arrived += scaled(arrived_pages_);
  return is_known;
}

}  // namespace layertrace::runtime
