#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "preload/sys/memory.h"

namespace layertrace::sys {

/// One cell for each 2^kShift bytes of the address space, zero until it is set. It takes no lock, so it is sound in a
/// signal handler and after a fork, as long as two threads do not set one cell at once.
template <class Cell, unsigned kShift>
class AddressTable {
 public:
  static constexpr std::uintptr_t kStep = std::uintptr_t{1} << kShift;

  bool create() { return (leaves_ = create_unscanned<Leaves>()) != nullptr; }

  Cell operator[](std::uintptr_t address) const {
    const Leaf* leaf = leaf_at(address);
    return leaf == nullptr ? Cell{} : __atomic_load_n(&leaf->cells[cell_of(address)], __ATOMIC_RELAXED);
  }

  /// False if there is no memory.
  bool set(std::uintptr_t address, Cell value) {
    if (value == Cell{} && leaf_at(address) == nullptr) return true;
    Cell* cell = writable_cell(address);
    if (cell != nullptr) __atomic_store_n(cell, value, __ATOMIC_RELEASE);
    return cell != nullptr;
  }

  /// For a cell that threads share, to be changed atomically. Null if there is no memory.
  Cell* writable_cell(std::uintptr_t address) {
    Leaf* leaf = leaf_at(address);
    if (leaf == nullptr) leaf = add_leaf(address);
    if (leaf == nullptr) return nullptr;
    std::uint8_t& is_used = leaf->used_pages[cell_of(address) / kPageCells];
    if (__atomic_load_n(&is_used, __ATOMIC_RELAXED) == 0) __atomic_store_n(&is_used, 1, __ATOMIC_RELAXED);
    return &leaf->cells[cell_of(address)];
  }

  /// Makes `is_near_any` true throughout a range. False if there is no memory.
  bool cover(std::uintptr_t address, std::size_t bytes) {
    for (std::uintptr_t leaf = address >> kLeafBits; leaf <= (address + bytes) >> kLeafBits; ++leaf) {
      if (leaf_at(leaf << kLeafBits) == nullptr && add_leaf(leaf << kLeafBits) == nullptr) return false;
    }
    return true;
  }

  /// Whether a cell within some megabytes has ever been set or covered.
  bool is_near_any(std::uintptr_t address) const { return leaf_at(address) != nullptr; }

  /// Calls `visit(address, cell)` for each cell that is not zero, in order. No other thread may be running.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t index = 0; index < leaves_->all.size(); ++index) {
      if (!leaves_->used_pages[index / kPageLeaves])
        index += kPageLeaves - 1;
      else if (const Leaf* leaf = leaves_->all[index])
        visit_leaf(*leaf, index << kLeafBits, visit);
    }
  }

 private:
  static constexpr unsigned kLeafBits = kShift + 23;
  static constexpr std::size_t kLeafCells = std::size_t{1} << (kLeafBits - kShift);
  static constexpr std::size_t kLeafCount = std::size_t{1} << (kAddressBits - kLeafBits);
  static constexpr std::size_t kPageCells = kSmallestPage / sizeof(Cell);
  static constexpr std::size_t kPageLeaves = kSmallestPage / sizeof(void*);

  // Nearly all of each is never touched. `used_pages` lets a reader leave it so.
  struct Leaf {
    std::array<Cell, kLeafCells> cells;
    std::array<std::uint8_t, kLeafCells / kPageCells> used_pages;
  };
  struct Leaves {
    std::array<Leaf*, kLeafCount> all;
    std::array<bool, kLeafCount / kPageLeaves> used_pages;
  };

  static std::size_t cell_of(std::uintptr_t address) { return (address >> kShift) % kLeafCells; }

  Leaf* leaf_at(std::uintptr_t address) const {
    if (address >> kAddressBits != 0) return nullptr;
    return __atomic_load_n(&leaves_->all[address >> kLeafBits], __ATOMIC_ACQUIRE);
  }

  Leaf* add_leaf(std::uintptr_t address) {
    Leaf* made = address >> kAddressBits != 0 ? nullptr : create_unscanned<Leaf>();
    if (made == nullptr) return nullptr;
    const std::size_t index = address >> kLeafBits;
    __atomic_store_n(&leaves_->used_pages[index / kPageLeaves], true, __ATOMIC_RELAXED);
    Leaf* first = nullptr;
    // The loser of a race leaves its leaf untouched.
    return std::atomic_ref(leaves_->all[index]).compare_exchange_strong(first, made) ? made : first;
  }

  template <class Visit>
  static void visit_leaf(const Leaf& leaf, std::uintptr_t base, Visit& visit) {
    for (std::size_t page = 0; page < leaf.used_pages.size(); ++page) {
      if (leaf.used_pages[page] == 0) continue;
      for (std::size_t cell = page * kPageCells; cell < (page + 1) * kPageCells; ++cell) {
        if (leaf.cells[cell] != Cell{}) visit(base + (cell << kShift), leaf.cells[cell]);
      }
    }
  }

  Leaves* leaves_ = nullptr;
};

}  // namespace layertrace::sys
