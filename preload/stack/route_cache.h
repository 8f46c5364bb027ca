#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "preload/stack/trail.h"

namespace layertrace::stack {

/// What one thread's earlier walks gave. A walk that begins at the same place and finds the same words on its route
/// must end the same way, and those words can be read all at once, with no unwind rule. Inference also repeats its
/// calls in order, so the routes that followed the last one before are tried first, and are already on their way from
/// memory.
///
/// It reads the stack unchecked: keep only routes on the thread's own, which is never unmapped.
class RouteCache {
 public:
  /// Zero if unknown. `origin` is a hash of all else that the walk depends on, its frame and first address included.
  std::uint64_t find(const void* frame, std::uint64_t origin) {
    Reading reading;
    for (const Index index : at(last_).next) {
      const Entry& guess = at(index);
      if (!guess.begins_at(frame, origin) || guess.digest != reading.digest_for(guess, origin)) continue;
      move_to(index);
      return guess.result;
    }
    return search(frame, origin, reading);
  }

  /// `needs_fp` says that the word at `frame` matters too.
  void store(const void* frame, bool needs_fp, std::span<const Trail::Word> words, std::uint64_t origin,
             std::uint64_t result);
  void clear();

 private:
  using Index = std::uint16_t;                 // into `memory_`; zero for none
  using Slots = std::array<std::uint16_t, 4>;  // words of the stack, counted from the frame
  static constexpr std::size_t kMaxSlots = 256;
  static constexpr std::size_t kUnitBytes = 16;
  static constexpr std::size_t kUnits = 1U << 15U;
  static constexpr std::size_t kBuckets = 1U << 11U;  // a page of each kind

  /// Its slots follow it.
  struct alignas(kUnitBytes) Entry {
    std::span<const Slots> slots() const { return {reinterpret_cast<const Slots*>(this + 1), groups}; }
    bool begins_at(const void* hook_frame, std::uint64_t whole_origin) const {
      return origin == static_cast<std::uint32_t>(whole_origin) &&
             frame == reinterpret_cast<std::uintptr_t>(hook_frame);
    }

    std::uintptr_t frame;
    std::uint64_t shape;  // a hash of the slots
    std::uint64_t digest;
    std::uint64_t result;
    std::uint32_t origin;
    std::uint16_t groups;
    std::array<Index, 2> next;  // the latest first
    Index other_shape;          // in the same bucket of `by_origin_`
    Index other_digest;         // in the same bucket of `by_digest_`
  };

  /// Routes of one shape read the same words, so one pass over those serves them all.
  struct Reading {
    std::uint64_t digest_for(const Entry& entry, std::uint64_t origin) {
      if (entry.shape == shape) return digest;
      shape = entry.shape;
      digest = shape + origin;
      const auto* words = reinterpret_cast<const std::uintptr_t*>(entry.frame);
      // The weights are odd and unrelated, so two sets of words have the same sum only by chance.
      for (const Slots& slots : entry.slots()) {
        digest = digest * 0x9E3779B97F4A7C15ULL +
                 (words[slots[0]] * 0xC2B2AE3D27D4EB4FULL + words[slots[1]] * 0xE7037ED1A0B428DBULL +
                  words[slots[2]] * 0x8EBC6AF09C88C6E3ULL + words[slots[3]]);
      }
      return digest;
    }

    std::uint64_t shape = 0;
    std::uint64_t digest = 0;
  };

  Entry& at(Index index) { return *reinterpret_cast<Entry*>(&memory_[index * kUnitBytes]); }

  void move_to(Index index) {
    last_ = index;
    for (const Index next : at(index).next) {
      for (std::size_t line = 0; line < 3; ++line) __builtin_prefetch(memory_.data() + next * kUnitBytes + line * 64);
    }
  }

  std::uint64_t search(const void* frame, std::uint64_t origin, Reading reading);
  void arrive_at(Index index);

  Index last_ = 0;
  std::size_t used_units_ = sizeof(Entry) / kUnitBytes;
  std::array<Index, kBuckets> by_origin_;  // one entry for each shape
  std::array<Index, kBuckets> by_digest_;
  alignas(64) std::array<std::byte, kUnits * kUnitBytes> memory_;  // the first entry matches nothing
};

}  // namespace layertrace::stack
