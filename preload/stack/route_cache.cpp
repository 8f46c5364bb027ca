#include "preload/stack/route_cache.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <new>

#include "preload/sys/word_map.h"

namespace layertrace::stack {
namespace {

constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);

// Trying more shapes than this costs as much as the walk.
constexpr int kShapesToTry = 6;

}  // namespace

[[gnu::hot]] std::uint64_t RouteCache::search(const void* frame, std::uint64_t origin, Reading reading) {
  Index shape = by_origin_[origin % kBuckets];
  for (int tries = 0; shape != 0 && tries < kShapesToTry; shape = at(shape).other_shape, ++tries) {
    const Entry& entry = at(shape);
    if (!entry.begins_at(frame, origin)) continue;
    const std::uint64_t found = reading.digest_for(entry, origin);
    Index index = found == entry.digest ? shape : by_digest_[(found >> 32U) % kBuckets];
    while (index != 0 && at(index).digest != found) index = at(index).other_digest;
    if (index == 0) continue;
    arrive_at(index);
    return at(index).result;
  }
  return 0;
}

void RouteCache::store(const void* frame, bool needs_fp, std::span<const Trail::Word> words, std::uint64_t origin,
                       std::uint64_t result) {
  const auto start = reinterpret_cast<std::uintptr_t>(frame);
  const auto has_slot = [&](const Trail::Word& word) {
    return word.address % kWord == start % kWord &&
           (word.address - start) / kWord <= std::numeric_limits<Slots::value_type>::max();
  };
  if (words.size() >= kMaxSlots || !std::ranges::all_of(words, has_slot)) return;
  constexpr std::size_t kInGroup = Slots().size();
  const std::size_t groups = (words.size() + (needs_fp ? 1 : 0) + kInGroup - 1) / kInGroup;
  const std::size_t units = (sizeof(Entry) + groups * sizeof(Slots) + kUnitBytes - 1) / kUnitBytes;
  if (used_units_ + units > kUnits) clear();
  const auto index = static_cast<Index>(used_units_);
  used_units_ += units;

  Entry& entry = *new (&at(index)) Entry{.frame = start,
                                         .result = result,
                                         .origin = static_cast<std::uint32_t>(origin),
                                         .groups = static_cast<std::uint16_t>(groups)};
  // The last group is filled up with the saved fp, or else the return address, which the origin has anyway.
  const Slots::value_type filler = needs_fp ? 0 : 1;
  auto* slots = reinterpret_cast<Slots*>(&entry + 1);
  entry.shape = sys::mix(0, origin);
  for (std::size_t group = 0; group < groups; ++group) {
    for (std::size_t place = 0, word = group * kInGroup; place < kInGroup; ++place, ++word)
      slots[group][place] = word < words.size() ? (words[word].address - start) / kWord : filler;
    entry.shape = sys::mix(entry.shape, std::bit_cast<std::uint64_t>(slots[group]));
  }
  entry.digest = Reading().digest_for(entry, origin);

  Index& shapes = by_origin_[origin % kBuckets];
  Index& digests = by_digest_[(entry.digest >> 32U) % kBuckets];
  bool is_listed = false;
  Index shape = shapes;
  for (int tries = 0; shape != 0 && tries < kShapesToTry; shape = at(shape).other_shape, ++tries)
    is_listed = is_listed || at(shape).shape == entry.shape;
  entry.other_shape = shapes;
  entry.other_digest = digests;
  // A signal handler may leave by longjmp at any moment, so nothing points at the entry until it is whole.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (!is_listed) shapes = index;
  digests = index;
  arrive_at(index);
}

void RouteCache::clear() {
  by_origin_.fill(0);
  by_digest_.fill(0);
  last_ = 0;
  at(0).next = {};
  std::atomic_signal_fence(std::memory_order_seq_cst);
  used_units_ = sizeof(Entry) / kUnitBytes;
}

[[gnu::hot]] void RouteCache::arrive_at(Index index) {
  at(last_).next = {index, at(last_).next[0]};
  move_to(index);
}

}  // namespace layertrace::stack
