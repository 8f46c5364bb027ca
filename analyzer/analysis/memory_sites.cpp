#include "analyzer/analysis/memory_sites.h"

#include <algorithm>

namespace layertrace::analysis {

MemorySites::MemorySites(const Context& context, const MemoryPlaces& places) : context_(context), places_(places) {
  for (std::vector<Largest>& space : largest_) space.emplace_back();
}

void MemorySites::add_to_process(std::uint32_t index) {
  sites_[index].is_in_process = true;
  in_process_.push_back(index);
}

void MemorySites::note_largest(Site& site, Largest largest) {
  constexpr std::ptrdiff_t kKept = 4096;
  std::vector<Largest>& all = largest_[index_of(site.space)];
  if (site.largest == 0) {
    site.largest = all.size();
    all.emplace_back();
  }
  largest.site = &site - sites_.data();
  all[site.largest] = largest;
  if (std::ssize(all) < 2 * kKept) return;

  std::ranges::nth_element(all.begin() + 1, all.begin() + kKept, all.end(), std::greater(), &Largest::size);
  all.front().size = all[kKept].size;
  for (std::ptrdiff_t index = 1; index < std::ssize(all); ++index)
    sites_[all[index].site].largest = index < kKept ? index : 0;
  all.resize(kKept);
}

std::uint32_t MemorySites::add_site(Space space, StackId stack) {
  std::vector<std::uint32_t>& known = by_stack_[index_of(space)];
  if (index_of(stack) >= known.size()) known.resize(index_of(stack) + 1);
  sites_.push_back({.stack = stack, .space = space});
  return known[index_of(stack)] = sites_.size() - 1;
}

std::uint32_t MemorySites::layer_site(const derive::BlockAllocated& block, bool is_in_step) {
  const derive::RangeNodeId layer = places_.layer_at(block.time, block.thread, is_in_step);
  const auto [entry, is_new] = by_layer_.try_emplace({{block.space, block.stack}, layer}, sites_.size());
  if (is_new) sites_.push_back({.stack = block.stack, .layer = layer, .space = block.space});
  blocks_by_layer_.emplace(std::tuple(block.time, block.size, block.stack, block.space), entry->second);
  return entry->second;
}

std::uint32_t MemorySites::layer_site(const derive::BlockReleased& block) {
  const auto entry = blocks_by_layer_.extract({block.born, block.size, block.stack, block.space});
  return entry ? entry.mapped() : site_of(block.space, block.stack);
}

void MemorySites::end_process() {
  for (const std::uint32_t index : in_process_) {
    save_for_peak(sites_[index]);
    sites_[index].live = {};
    sites_[index].is_in_process = false;
  }
  in_process_.clear();
  blocks_by_layer_.clear();
}

MemorySites::Totals MemorySites::take() {
  for (Site& site : sites_) save_for_peak(site);  // a later process may have had a higher one
  return {std::move(sites_), std::move(largest_), allocations_};
}

}  // namespace layertrace::analysis
