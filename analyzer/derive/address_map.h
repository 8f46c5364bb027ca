#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "analyzer/model/hash_map.h"

namespace layertrace::derive {

/// A map from the addresses of a heap's blocks. Those of one page lie together, so the analyzer misses its caches
/// about as seldom as the program did. A Value has a byte `slot`, which is the map's.
template <class Value>
class AddressMap {
 public:
  // Few probes then go on to a second bucket, which the processor cannot foresee.
  AddressMap() { pages_.max_load_factor(0.2F); }

  const Value* find(std::uint64_t address) const {
    const auto page = pages_.find(page_of(address));
    return page == pages_.end() ? nullptr : page->second->find(slot_of(address));
  }

  /// A place for a new value, to be filled in. Null if the address has one.
  Value* add(std::uint64_t address) {
    const auto known = pages_.find(page_of(address));
    Page& page = known != pages_.end() ? *known->second : add_page(page_of(address));
    if (page.find(slot_of(address)) != nullptr) return nullptr;
    page.places[slot_of(address)] = page.values.size();
    Value& value = page.values.emplace_back();
    value.slot = slot_of(address);
    return &value;
  }

  /// Shows `visit` the value, and erases it. Returns whether there was one.
  template <class Visit>
  bool take(std::uint64_t address, Visit visit) {
    const auto known = pages_.find(page_of(address));
    if (known == pages_.end()) return false;
    Page& page = *known->second;
    Value* value = page.find(slot_of(address));
    if (value == nullptr) return false;
    visit(*value);
    page.places[page.values.back().slot] = page.places[slot_of(address)];
    *value = page.values.back();
    page.values.pop_back();
    return true;
  }

 private:
  struct Page {
    Value* find(std::uint8_t slot) {
      const std::size_t place = places[slot];
      return place < values.size() && values[place].slot == slot ? &values[place] : nullptr;
    }

    std::vector<Value> values;
    std::array<std::uint8_t, 256> places{};  // by slot; stale ones are told by the value's own
  };

  // Nearly all blocks are aligned to 16 bytes. The others have pages of their own.
  static std::uint64_t page_of(std::uint64_t address) { return address & ~std::uint64_t{0xFF0}; }
  static std::uint8_t slot_of(std::uint64_t address) { return address >> 4U; }

  /// An empty page is soon used again, so those are dropped only now and then.
  [[gnu::noinline]] Page& add_page(std::uint64_t key) {
    if (pages_.size() >= pages_to_sweep_at_) {
      for (auto page = pages_.begin(); page != pages_.end();)
        page = page->second->values.empty() ? pages_.erase(page) : std::next(page);
      pages_to_sweep_at_ = pages_.size() + std::max(pages_.bucket_count() / 32, kFewestToSweep);
    }
    return *pages_.try_emplace(key, std::make_unique<Page>()).first->second;
  }

  static constexpr std::size_t kFewestToSweep = 4096;

  HashMap<std::uint64_t, std::unique_ptr<Page>> pages_;
  std::size_t pages_to_sweep_at_ = kFewestToSweep;
};

}  // namespace layertrace::derive
