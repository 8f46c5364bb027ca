#include "preload/scan/dead_memory.h"

#include <pthread.h>

#include "preload/runtime/hook.h"
#include "preload/stack/loaded_elf.h"
#include "preload/stack/readable_stack.h"
#include "preload/stack/unwind_rule.h"

namespace layertrace::scan {

[[gnu::visibility("default")]] extern const std::uintptr_t initial_stack asm("__libc_stack_end");

namespace {

using Mapping = AddressSpace::Mapping;
using stack::Cursor;
using stack::UnwindRule;

constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);

// ---- glibc's allocator

/// Each heap but the first is aligned to its largest size, and begins with its arena, the heap before it, its size,
/// and how much of it can be written. An arena follows the header of its first heap.
void add_thread_heaps(AddressSpace& space, List<Range>& dead) {
  constexpr std::uintptr_t kAlignment = 64U << 20U;
  for (const Mapping& mapping : space.mappings()) {
    if (!mapping.is_anonymous || !mapping.is_writable || !mapping.is_readable || mapping.is_shared) continue;
    for (std::uintptr_t heap = (mapping.start + kAlignment - 1) / kAlignment * kAlignment; heap < mapping.end;
         heap += kAlignment) {
      const std::uintptr_t arena = word_at(heap);
      const std::uintptr_t size = word_at(heap + 2 * kWord);
      const std::uintptr_t writable = word_at(heap + 3 * kWord);
      const Mapping* first = space.mapping_at(arena);
      if (arena % kAlignment - 4 * kWord <= 4 * kWord && first != nullptr && first->is_readable &&
          word_at(arena - arena % kAlignment) == arena && word_at(heap + kWord) % kAlignment == 0 && size != 0 &&
          size <= writable && writable <= std::min(kAlignment, mapping.end - heap) && writable % sys::page_bytes() == 0)
        dead.add({heap, heap + writable});
    }
  }
}

/// The first arena is among libc's globals. It points at the headers of free chunks, which overlap the ends of live
/// ones. An empty bin is two pointers to 16 bytes before itself, and the last bin is never used.
void add_main_arena(List<Range>& dead) {
  constexpr std::uintptr_t kBinsAndTop = (10 + 2 + 254) * kWord;  // fast bins, top and remainder, bins
  const stack::LoadedElf libc(*runtime::c_library());
  for (const Elf64_Phdr& segment : libc.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const std::uintptr_t start = libc.bias() + segment.p_vaddr;
    for (std::uintptr_t end = (start + segment.p_filesz) / kWord * kWord; end >= start + kBinsAndTop; end -= kWord) {
      if (word_at(end - kWord) != end - 4 * kWord || word_at(end - 2 * kWord) != end - 4 * kWord) continue;
      dead.add({end - kBinsAndTop, end});
      return;
    }
  }
}

// ---- Stacks

/// The block that glibc made for a thread's stack, less its guard; empty if this is no descriptor, or the program gave
/// the stack. A descriptor lies above the stack, and holds the block's start, size and guard in a row.
Range block_of(const Mapping& mapping, std::uintptr_t descriptor) {
  constexpr std::uintptr_t kLargestDescriptor = 8192;
  const std::uintptr_t end = std::min(descriptor + kLargestDescriptor, mapping.end);
  if (!is_descriptor(descriptor, end)) return {};
  for (std::uintptr_t at = descriptor; at + 3 * kWord <= end; at += kWord) {
    const std::uintptr_t start = word_at(at);
    const std::uintptr_t block_end = start + word_at(at + kWord);
    const std::uintptr_t guard = word_at(at + 2 * kWord);
    if (start != 0 && guard != 0 && start + guard == mapping.start && block_end <= mapping.end &&
        block_end - descriptor <= kMostBytesFromDescriptor)
      return {mapping.start, block_end};
  }
  return {};
}

UnwindRule rule_at(const Cursor& cursor) {
  return stack::find_unwind_rule(stack::find_module(cursor.address).eh_frame_header, cursor.address);
}

bool is_in_libc(const Cursor& cursor) {
  return stack::module_at(reinterpret_cast<const void*>(cursor.address)) == runtime::c_library();
}

/// A fiber or a signal stack may be an array on the thread's stack, and then frames below it are live.
bool leads_to_threads_start(Cursor cursor) {
  stack::ReadableStack readable;
  readable.enter(cursor.sp);
  // A function that was interrupted may have no frame.
  for (std::uintptr_t callee = 0, steps = 0; cursor.sp > callee || (steps == 1 && cursor.sp == callee); ++steps) {
    callee = cursor.sp;
    const UnwindRule rule = rule_at(cursor);
    if (rule.kind == UnwindRule::kOutermost) return is_in_libc(cursor) || initial_stack - cursor.sp <= 8 * kWord;
    if (!cursor.step(rule, readable)) break;
  }
  return false;
}

void add_below(AddressSpace& space, const Cursor& cursor, std::uintptr_t lowest, std::uintptr_t descriptor,
               List<Range>& dead) {
  const Mapping* mapping = space.mapping_at(lowest);
  if (mapping == nullptr || !mapping->is_readable) return;
  const bool is_own = mapping->is_main_stack || (mapping->holds(descriptor) && lowest < descriptor &&
                                                 block_of(*mapping, descriptor).holds(lowest));
  if (is_own && leads_to_threads_start(cursor)) dead.add({mapping->start, lowest});
}

/// The frames of exit lie where the program's last calls were, and do not overwrite it all. They hold nothing of the
/// program's but its registers, which a function saves first.
void add_gaps_in_exit(Cursor cursor, List<Range>& dead) {
  stack::ReadableStack readable;
  readable.enter(cursor.sp);
  const std::uintptr_t bottom = cursor.sp;
  const UnwindRule rule = rule_at(cursor);
  if (is_in_libc(cursor) && rule.kind == UnwindRule::kFromSp && cursor.step(rule, readable) && is_in_libc(cursor))
    dead.add({bottom, cursor.sp - std::min(kMostSavedBytes, cursor.sp)});
}

/// glibc keeps them for the next thread. Their descriptors stay roots: they hold its blocks, and a thread's result.
void add_ended_stacks(AddressSpace& space, const StoppedThreads& threads, std::uintptr_t exiting_sp,
                      List<Range>& dead) {
  const auto is_in_use = [&](Range stack) {
    return stack.holds(exiting_sp) || stack.end == pthread_self() ||
           std::ranges::any_of(threads.all(), [&](const StoppedThreads::Thread& thread) {
             return thread.registers.descriptor() == stack.end || stack.holds(thread.registers.cursor().sp);
           });
  };
  const Mapping* below = nullptr;
  for (const Mapping& mapping : space.mappings()) {
    if (const Range stack{mapping.start, initial_stack};
        mapping.is_main_stack && mapping.holds(initial_stack) && threads.has_first_ended() && !is_in_use(stack))
      dead.add(stack);
    const Mapping* guard = std::exchange(below, &mapping);
    if (guard == nullptr || guard->is_readable || guard->end != mapping.start || !mapping.is_anonymous ||
        !mapping.is_readable || !mapping.is_writable || mapping.is_shared)
      continue;
    space.for_each_written_page(mapping, mapping, [&](std::uintptr_t page) {
      for (std::uintptr_t at = page; at < page + sys::page_bytes(); at += kDescriptorAlignment) {
        const Range block = block_of(mapping, at);
        if (block.end == 0 || is_in_use({block.start, at})) continue;
        dead.add({block.start, at});
        dead.add(locals_above(at, block.end));
      }
    });
  }
}

List<Range> merged(List<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::start);
  std::size_t kept = 0;
  for (const Range range : ranges) {
    if (range.start >= range.end) continue;
    if (kept == 0 || range.start > ranges[kept - 1].end) ranges[kept++] = range;
    ranges[kept - 1].end = std::max(ranges[kept - 1].end, range.end);
  }
  ranges.shorten(kept);
  return ranges;
}

}  // namespace

List<Range> find_dead_memory(AddressSpace& space, const StoppedThreads& threads, const ExitFrame& exit,
                             bool is_forked) {
  List<Range> dead;
  for (const auto& [start, bytes] : sys::memory_kept_from_scan()) dead.add({start, start + bytes});
  add_thread_heaps(space, dead);
  add_main_arena(dead);

  // The scanning process has the exiting thread's thread-locals.
  const Cursor in_exit = exit.caller();
  add_below(space, in_exit, reinterpret_cast<std::uintptr_t>(&exit), pthread_self(), dead);
  add_gaps_in_exit(in_exit, dead);
  for (const StoppedThreads::Thread& thread : threads.all()) {
    const Cursor cursor = thread.registers.cursor();
    add_below(space, cursor, cursor.sp - (thread.is_in_libc_call() ? 0 : sys::kRedZone), thread.registers.descriptor(),
              dead);
  }
  // A child may go on using what lies on the stacks of its parent's other threads.
  if (!is_forked) add_ended_stacks(space, threads, in_exit.sp, dead);
  return merged(dead);
}

}  // namespace layertrace::scan
