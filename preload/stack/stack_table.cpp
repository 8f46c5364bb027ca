#include "preload/stack/stack_table.h"

#include <pthread.h>

#include <algorithm>
#include <bit>

#include "preload/sys/memory.h"

namespace layertrace::stack {

// From the linker and the loader.
[[gnu::visibility("hidden")]] extern const char own_elf_header asm("__ehdr_start");
[[gnu::visibility("default")]] extern const std::uintptr_t initial_stack asm("__libc_stack_end");

using Writer = record::Dictionary::Writer;

void WalkMemory::reset() {
  readable = {};
  anchor = {};
  trail.forget();
  walks = own_stack_top = 0;
  if (routes != nullptr) routes->clear();
}

[[gnu::hot, gnu::noinline]] schema::FrameId StackTable::capture(const void* hook_frame, WalkMemory& memory) {
  const std::uint64_t known =
      memory.routes == nullptr ? 0 : memory.routes->find(hook_frame, origin_of(hook_frame, memory.anchor));
  return known != 0 ? schema::FrameId{known} : capture_by_walking(hook_frame, memory);
}

[[gnu::noinline]] schema::FrameId StackTable::capture_by_walking(const void* hook_frame, WalkMemory& memory) {
  if (const std::uint64_t unloads = unloads_.load(std::memory_order_relaxed); memory.unloads != unloads) {
    memory.trail.forget();
    memory.bookmark.entry = nullptr;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    memory.unloads = unloads;
  }
  const Trail::Walk walk =
      memory.trail.walk(Cursor::caller_of(hook_frame), memory.readable,
                        [&](std::uintptr_t address) { return site_at(address, &memory.bookmark); });
  bool is_new = false;
  {
    FrameTree::Descent descent(frames_, walk.kept == 0 ? 0 : walk.frames[walk.kept - 1].name);
    if (walk.is_cut) descent.enter(Site::kUnknownCode);
    for (Trail::Frame& frame : walk.frames.subspan(walk.kept)) {
      if (frame.site.is_shown()) descent.enter(frame.site.location);
      frame.name = descent.frame();
    }
    is_new = descent.has_defined();
  }
  memory.trail.keep(walk);
  // Only a stack that has come again is worth remembering: most of those in a program's start-up never do.
  if (!is_new && walk.is_plain) remember(hook_frame, walk.frames, memory);
  return schema::FrameId{walk.frames.back().name};
}

[[gnu::hot]] Anchor StackTable::anchor_at(const void* frame, WalkMemory& memory) {
  const auto beyond = static_cast<std::uint64_t>(capture(frame, memory));
  const Cursor cursor = Cursor::caller_of(frame);
  return {cursor.sp, cursor.address, sys::mix(sys::mix(sys::mix(0, beyond), cursor.sp), cursor.address)};
}

void StackTable::remember(const void* hook_frame, std::span<const Trail::Frame> frames, WalkMemory& memory) {
  constexpr std::uint64_t kBusy = 1024;
  ++memory.walks;
  // Now and then, since the thread may be on a fiber or a signal stack, and finding that out takes system calls.
  if (memory.walks >= kBusy && std::has_single_bit(memory.walks)) [[unlikely]] {
    // glibc keeps a thread's descriptor at the top of its stack. In a forked child, the first thread may have one.
    for (const std::uintptr_t top : {initial_stack, std::uintptr_t{pthread_self()}}) {
      if (std::uintptr_t word = 0; memory.own_stack_top == 0 && memory.readable.load(top, word))
        memory.own_stack_top = top;
    }
    if (memory.routes == nullptr && route_caches_left_.fetch_sub(1) > 0)
      memory.routes = sys::create_unscanned<RouteCache>();
  }
  if (memory.routes == nullptr || !memory.readable.holds(memory.own_stack_top)) return;

  const Anchor& anchor = memory.anchor;
  auto last = std::ranges::partition_point(frames, [&](const auto& frame) { return frame.cursor.sp > anchor.sp; });
  if (last == frames.end() || last->cursor.sp != anchor.sp || last->cursor.address != anchor.address)
    last = frames.begin();
  memory.routes->store(hook_frame, frames.back().needs_fp, memory.trail.words_between(frames.back(), *last),
                       origin_of(hook_frame, anchor), frames.back().name);
}

Site StackTable::learn_site(std::uintptr_t address, UnwindBookmark* bookmark) {
  // Generated code is in no module. It is not cached, since a module may be loaded there later.
  const FoundModule found = find_module(address);
  if (!found) return {};
  Site site{Site::kOurOwn, find_unwind_rule(found.eh_frame_header, address, bookmark)};

  Writer writer(dictionary_);
  if (const std::uint64_t known = sites_.find(address); known != 0) return std::bit_cast<Site>(known);
  if (found.map != module_at(&own_elf_header)) {
    site.location = static_cast<std::uint32_t>(modules_.locate(writer, *found.map, address));
  }
  if (site.location == Site::kUnknownCode) return {};
  sites_.store(address, std::bit_cast<std::uint64_t>(site));
  return site;
}

std::optional<bool> is_inside_own_frame(std::uintptr_t address) {
  const link_map* own = module_at(&own_elf_header);
  Cursor cursor = Cursor::caller_of(HOOK_FRAME);
  ReadableStack readable;
  readable.enter(cursor.sp);
  bool left_current_hook = false;
  for (std::size_t steps = 0; steps < Trail::kMaxDepth; ++steps) {
    const FoundModule found = find_module(cursor.address);
    if (!found) break;
    const std::uintptr_t bottom = cursor.sp;
    const UnwindRule rule = find_unwind_rule(found.eh_frame_header, cursor.address);
    if (!cursor.step(rule, readable)) break;
    left_current_hook = left_current_hook || found.map != own;
    if (rule.kind != UnwindRule::kSignal && bottom <= address && address < cursor.sp)
      return left_current_hook && found.map == own;
  }
  return {};
}

void StackTable::define_loaded_modules() {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* self) {
        for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type != PT_DYNAMIC) continue;
          const link_map* map = module_at(reinterpret_cast<const void*>(info->dlpi_addr + segment.p_vaddr));
          auto& table = *static_cast<StackTable*>(self);
          Writer writer(table.dictionary_);
          if (map != nullptr) table.modules_.add(writer, *map);
        }
        return 0;
      },
      this);
}

bool StackTable::forget_unloaded_modules() {
  if (!modules_.any_unloaded()) return false;
  Writer writer(dictionary_);
  modules_.drop_unloaded(writer);
  sites_.clear();
  ++unloads_;
  return true;
}

}  // namespace layertrace::stack
