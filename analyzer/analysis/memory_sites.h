#pragma once

#include <array>
#include <map>

#include "analyzer/analysis/memory_places.h"
#include "analyzer/derive/blocks.h"

namespace layertrace::analysis {

/// What each site allocates: its part of the peak, its largest blocks, and its short-lived ones. A site is a stack.
/// Tensors' stacks are much alike, and imported ones have none, so theirs is a stack in one layer.
///
/// Copying every site at each new peak would cost too much. Instead peaks are numbered, and a site saves what it holds
/// just before its first change after one.
class MemorySites {
 public:
  struct Amount {
    std::uint64_t bytes = 0;
    std::uint64_t blocks = 0;
  };

  /// Importing a large Python package makes a million of these, so what only a few need is in `Largest`.
  struct Site {
    Amount live;
    Amount at_peak;
    std::uint64_t saved_for_peak = 0;
    Amount short_lived;
    std::uint64_t short_lived_in_steps = 0;
    double short_lifetimes = 0;
    StackId stack{};
    derive::RangeNodeId layer{};
    std::uint16_t largest = 0;  // among its space's; zero if it is out of the running
    Space space{};
    bool is_in_process = false;
    bool has_peers = false;  // it stands for the layers that differ from its own only in numbers
  };

  /// A site's largest blocks.
  struct Largest {
    std::uint64_t size = 0;
    std::uint64_t count = 0;
    MemoryPlace first;
    std::uint32_t site = 0;
  };

  template <class T>
  using BySpace = std::array<T, kSpaceNames.size()>;

  struct Totals {
    std::vector<Site> sites;  // each with what it held at the peak of all processes
    BySpace<std::vector<Largest>> largest;
    BySpace<std::uint64_t> allocations{};
  };

  MemorySites(const Context& context, const MemoryPlaces& places);

  void allocate(const derive::BlockAllocated& block, const derive::Step* step) {
    Site& site = about_to_change(goes_by_layer(block.space) ? layer_site(block, step != nullptr)
                                                            : site_of(block.space, block.stack));
    site.live.bytes += block.size;
    site.live.blocks += block.count;
    if (!context_.covers(block.time)) return;
    const std::size_t space = index_of(block.space);
    allocations_[space] += block.count;
    Largest& largest = largest_[space][site.largest];
    const std::uint64_t size = block.size_of_each();
    if (size < largest.size) return;
    if (size == largest.size) {
      largest.count += block.count;
    } else {
      note_largest(site, {size, block.count, places_.place(block.time, block.thread, step)});
    }
  }

  void release(const derive::BlockReleased& block, bool is_short_lived, bool is_in_step) {
    Site& site = about_to_change(goes_by_layer(block.space) ? layer_site(block) : site_of(block.space, block.stack));
    site.live.bytes -= block.size;
    site.live.blocks += block.change_in_blocks();
    if (!is_short_lived) return;
    site.short_lived.bytes += block.size;
    site.short_lived.blocks += block.count;
    site.short_lived_in_steps += is_in_step ? block.count : 0;
    site.short_lifetimes += static_cast<double>(block.time - block.born) * block.count;
  }

  /// What the space holds now is the most so far, in any process.
  void mark_peak(Space space) { ++peaks_[index_of(space)]; }

  void end_process();

  /// For finishing.
  Totals take();

 private:
  bool goes_by_layer(Space space) const { return space == Space::kTensor || places_.process().imported; }

  std::uint32_t site_of(Space space, StackId stack) {
    const std::vector<std::uint32_t>& known = by_stack_[index_of(space)];
    return index_of(stack) < known.size() && known[index_of(stack)] != 0 ? known[index_of(stack)]
                                                                         : add_site(space, stack);
  }

  Site& about_to_change(std::uint32_t index) {
    Site& site = sites_[index];
    if (!site.is_in_process) [[unlikely]] {
      add_to_process(index);
    }
    save_for_peak(site);
    return site;
  }

  void save_for_peak(Site& site) const {
    if (site.saved_for_peak == peaks_[index_of(site.space)]) return;
    site.saved_for_peak = peaks_[index_of(site.space)];
    site.at_peak = site.live;
  }

  void add_to_process(std::uint32_t index);
  void note_largest(Site& site, Largest largest);
  std::uint32_t add_site(Space space, StackId stack);
  std::uint32_t layer_site(const derive::BlockAllocated& block, bool is_in_step);
  std::uint32_t layer_site(const derive::BlockReleased& block);

  Context context_;
  const MemoryPlaces& places_;
  std::vector<Site> sites_{1};  // the first stands for none
  BySpace<std::vector<std::uint32_t>> by_stack_;
  HashMap<std::pair<std::pair<Space, StackId>, derive::RangeNodeId>, std::uint32_t> by_layer_;
  BySpace<std::uint64_t> peaks_{};
  BySpace<std::uint64_t> allocations_{};
  BySpace<std::vector<Largest>> largest_;  // the first has the size that a site must pass to join them

  // Of the current process. A release names no address, but blocks that are equal in all these are alike.
  std::multimap<std::tuple<Nanos, std::uint64_t, StackId, Space>, std::uint32_t> blocks_by_layer_;
  std::vector<std::uint32_t> in_process_;
};

/// memory_peak, memory_peak_modules, largest_allocations and memory_churn. `steps` counts those of all processes.
void add_site_tables(MemorySites::Totals totals, const Context& context, const MemoryPlaces& places,
                     std::uint64_t steps, Output& output);

}  // namespace layertrace::analysis
