#include "preload/sys/word_map.h"

#include <span>

#include "preload/sys/memory.h"

namespace layertrace::sys {

/// Returns whether the key is new.
bool WordMap::Table::put(std::uint64_t key, std::uint64_t value) const {
  for (std::size_t index = home(key);; index = after(index)) {
    Slot& slot = slots()[index];
    const std::uint64_t found = slot.key.load(std::memory_order_relaxed);
    if (found != 0 && found != key) continue;
    slot.value.store(value, std::memory_order_release);
    slot.key.store(key, std::memory_order_release);
    return found == 0;
  }
}

void WordMap::store(std::uint64_t key, std::uint64_t value) {
  const Table table{table_.load(std::memory_order_relaxed)};
  if (table.bits == 0) {
    if (!grow()) return;
  } else if (count_ >= table.size() / 2 && !grow() && count_ >= table.size() / 4 * 3) {
    clear();
  }
  if (Table{table_.load(std::memory_order_relaxed)}.put(key, value)) ++count_;
}

void WordMap::clear() {
  const Table table{table_.load(std::memory_order_relaxed)};
  if (table.bits != 0) discard_memory(table.slots(), table.size() * sizeof(Slot));
  count_ = 0;
}

bool WordMap::grow() {
  constexpr unsigned kFirstLog2Slots = 8;
  const Table old{table_.load(std::memory_order_relaxed)};
  constexpr unsigned kLargeLog2Slots = 16;  // from here on, memory matters more than the time to grow
  const unsigned log2_slots =
      old.bits == 0 ? kFirstLog2Slots : old.log2_slots() + (old.log2_slots() < kLargeLog2Slots ? 2 : 1);
  if (log2_slots > max_log2_slots_) return false;
  void* memory = map_memory(sizeof(Slot) << log2_slots);
  if (memory == nullptr) return false;
  if (old.bits != 0) populate_memory(memory, sizeof(Slot) << log2_slots);

  const Table grown{reinterpret_cast<std::uintptr_t>(memory) | log2_slots};
  for (const Slot& slot : std::span(old.slots(), old.bits == 0 ? 0 : old.size())) {
    if (const std::uint64_t key = slot.key.load(std::memory_order_relaxed); key != 0) grown.put(key, slot.value);
  }
  table_.store(grown.bits, std::memory_order_release);
  // Readers may still be in the old table, so it stays mapped.
  if (old.bits != 0) discard_memory(old.slots(), old.size() * sizeof(Slot));
  return true;
}

}  // namespace layertrace::sys
