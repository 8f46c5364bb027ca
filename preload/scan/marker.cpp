#include "preload/scan/marker.h"

#include "preload/scan/allocator.h"
#include "preload/stack/loaded_elf.h"

namespace layertrace::scan {

using schema::ScannedSpace;
using Mapping = AddressSpace::Mapping;

void Marker::list_blocks() {
  for_each_block(this, [](void* self, const Block& block) { static_cast<Marker*>(self)->add_block(block); });
  for_each_gpu_block(this, [](void* context, ScannedSpace space, const Block& block) {
    auto& self = *static_cast<Marker*>(context);
    (space == ScannedSpace::kCuda ? self.cuda_ : self.tensors_).add(block);
    self.add_regions(block);
  });
  cuda_.index();
  tensors_.index();
}

void Marker::add_block(const Block& block) {
  if (!blocks_.empty() && blocks_[blocks_.size() - 1].end > block.address)
    give_up("a block was freed by a call that the shim cannot see");
  const bool is_root = block.holder == Holder::kUnrecorded || block.holder == Holder::kCuda;
  if (is_root) pending_.add(blocks_.size());
  starts_.add(block.address);
  blocks_.add(
      {block.address + std::max<std::size_t>(block.size, 1), block.holder, is_root ? Reach::kReachable : Reach::kLost});
  add_regions(block);
}

void Marker::add_regions(const Block& block) {
  const std::size_t last = (block.address + block.size) >> kRegionBits;
  if (last >= has_blocks_.size()) give_up("a block has an address of over 48 bits");
  for (std::size_t region = block.address >> kRegionBits; region <= last; ++region) has_blocks_[region] = true;
}

void Marker::add_memory_roots(const List<Range>& dead) {
  for (const Mapping& mapping : space_.mappings()) {
    if (mapping.is_off_limits) continue;
    // Large stretches are passed over before the kernel is asked about their pages.
    std::uintptr_t start = mapping.start;
    const auto read_until = [&](std::uintptr_t end) {
      if (start < end)
        space_.for_each_written_page(mapping, {start, end},
                                     [&](std::uintptr_t page) { add_page_roots(mapping, page, dead); });
    };
    for (const Range* gap = std::ranges::upper_bound(dead, start, {}, &Range::end);
         gap != dead.end() && gap->start < mapping.end; ++gap) {
      read_until(gap->start);
      start = gap->end;
    }
    read_until(mapping.end);
  }
}

void Marker::add_page_roots(const Mapping& mapping, std::uintptr_t page, const List<Range>& dead) {
  const PageOwner owner = owner_of_page(page);
  const Range heap = space_.below_break();
  if (owner == PageOwner::kAllocator || (owner == PageOwner::kUnknown && heap.holds(page))) return;
  const Holder holder = holder_of(stack::module_at(reinterpret_cast<const void*>(page)));
  const std::uintptr_t end = page + sys::page_bytes();
  for (std::uintptr_t at = page; at < end;) {
    const Range* gap = std::ranges::upper_bound(dead, at, {}, &Range::end);
    const std::size_t block = std::ranges::upper_bound(blocks_, at, {}, &HeapBlock::end) - blocks_.begin();
    Range next{end, end};
    if (gap != dead.end() && gap->start < next.start) next = *gap;
    if (block != blocks_.size() && starts_[block] < next.start) next = {starts_[block], blocks_[block].end};
    if (at < next.start) follow(space_.read(mapping, {at, next.start}), holder);
    at = next.end;
  }
}

void Marker::follow(AddressSpace::Words words, Holder holder) {
  const Reach reach = leader_ == kNone ? Reach::kReachable : Reach::kFromLost;
  for (const std::uintptr_t word : words) {
    // Lock-free lists and interpreters keep a tag in the top of a pointer.
    const std::uintptr_t address = word % (std::uintptr_t{1} << kAddressBits);
    if (!has_blocks_[address >> kRegionBits] || address == 0) continue;
    if (holder != Holder::kCuda) cuda_.note_pointer(address, reach);
    if (holder != Holder::kCuda && holder != Holder::kTensorPool) tensors_.note_pointer(address, reach);

    const std::size_t index = std::ranges::upper_bound(starts_, address) - starts_.begin() - 1;
    if (index == kNone || index == leader_ || address >= blocks_[index].end || blocks_[index].reach != Reach::kLost)
      continue;
    blocks_[index].reach = reach;
    // Lost blocks lead in turn, so an earlier one has been followed already.
    if (leader_ == kNone || index > leader_) pending_.add(index);
  }
}

void Marker::follow_block(std::size_t index) {
  constexpr std::uintptr_t kSmall = 64U << 10U;
  const HeapBlock& block = blocks_[index];
  for (std::uintptr_t start = starts_[index]; start < block.end;) {
    const Mapping* mapping = space_.mapping_at(start);
    if (mapping == nullptr) return;  // a forked child lacks what was marked MADV_DONTFORK
    const Range part{start, std::min(block.end, mapping->end)};
    start = part.end;
    if (mapping->is_off_limits) continue;
    if (mapping->is_readable && part.end - part.start <= kSmall) {
      follow(space_.read(*mapping, part), block.holder);
      continue;
    }
    space_.for_each_written_page(*mapping, part, [&](std::uintptr_t page) {
      follow(space_.read(*mapping, {std::max(page, part.start), std::min(page + sys::page_bytes(), part.end)}),
             block.holder);
    });
  }
}

void Marker::follow_pending() {
  while (!pending_.empty()) follow_block(pending_.take_last());
}

List<schema::LostBlock> Marker::find_lost() {
  follow_pending();
  // As valgrind has it, one block of a lost cycle is lost directly, and the others through it.
  for (leader_ = 0; leader_ < blocks_.size(); ++leader_) {
    if (blocks_[leader_].reach != Reach::kLost) continue;
    follow_block(leader_);
    follow_pending();
  }

  List<schema::LostBlock> lost;
  const auto judge = [&](std::uintptr_t address, ScannedSpace space, Reach reach) {
    if (reach != Reach::kReachable) lost.add({address, space, reach == Reach::kFromLost ? 1U : 0U});
  };
  for (std::size_t index = 0; index < blocks_.size(); ++index)
    judge(starts_[index], ScannedSpace::kHeap, blocks_[index].reach);
  for (const Range block : cuda_.all()) judge(block.start, ScannedSpace::kCuda, cuda_.reach_of(block));
  for (const Range block : tensors_.all()) judge(block.start, ScannedSpace::kGpuTensor, tensors_.reach_of(block));
  return lost;
}

}  // namespace layertrace::scan
