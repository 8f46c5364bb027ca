#include "preload/stack/loader_list.h"

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "preload/sys/memory.h"

namespace layertrace::stack {
namespace {

/// Fields of the private part of a link_map. They have stood in this order in every version.
struct Headers {
  const Elf64_Phdr* segments;
  Elf64_Addr entry;
  Elf64_Half count;
};

/// Where a module was when the list was last read. Each use checks it, so one that is stale or torn does no harm.
struct Hint {
  std::atomic<std::uintptr_t> start;
  std::atomic<std::uintptr_t> end;
  std::atomic<const link_map*> map;
};

constinit std::array<Hint, 4096> hints{};
constinit std::atomic<std::size_t> hint_count = 0;
constinit std::atomic<std::size_t> lasting_count = 0;  // the first modules came with the program, and never leave
constinit std::atomic<std::uint64_t> readings_begun = 0;
constinit std::atomic<std::uint64_t> readings_ended = 0;

/// The place differs by version, so it is found in the program's own record, whose values the kernel tells. Zero if
/// not.
std::size_t headers_offset() {
  constexpr std::size_t kFurthest = 1024;
  static constinit std::atomic<std::size_t> known = 0;
  const auto* program = reinterpret_cast<const std::byte*>(_r_debug.r_map);
  for (std::size_t at = sizeof(link_map); known == 0 && program != nullptr && at < kFurthest; at += sizeof(void*)) {
    const auto& headers = *reinterpret_cast<const Headers*>(program + at);
    if (reinterpret_cast<std::uintptr_t>(headers.segments) == getauxval(AT_PHDR) &&
        headers.entry == getauxval(AT_ENTRY) && headers.count == getauxval(AT_PHNUM))
      known = at;
  }
  return known;
}

bool can_read(const void* memory, std::size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(memory);
  return first % sizeof(std::uint64_t) == 0 && sys::is_readable(first, bytes);
}

template <class T>
T peek(const T& field) {
  return __atomic_load_n(&field, __ATOMIC_ACQUIRE);
}

/// The loader unlinks a module's record before it frees it.
bool is_listed(const link_map* map) {
  if (map == _r_debug.r_map) return true;
  if (!can_read(map, headers_offset() + sizeof(Headers))) return false;
  const link_map* before = peek(map->l_prev);
  return can_read(before, sizeof(link_map)) && peek(before->l_next) == map;
}

struct Description {
  FoundModule module;
  std::uintptr_t end = 0;
  bool holds_address = false;  // in a segment: other modules may lie in the gaps between the loader's own
};

Description describe(const link_map* map, bool is_lasting, std::uintptr_t address = 0) {
  const auto& headers = *reinterpret_cast<const Headers*>(reinterpret_cast<const std::byte*>(map) + headers_offset());
  const std::span segments(peek(headers.segments), peek(headers.count));
  if (segments.empty() || (!is_lasting && !can_read(segments.data(), segments.size_bytes()))) return {};
  Description found{{.map = map, .start = UINTPTR_MAX}};
  for (const Elf64_Phdr& segment : segments) {
    const std::uintptr_t start = map->l_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) found.module.eh_frame_header = reinterpret_cast<const void*>(start);
    if (segment.p_type != PT_LOAD) continue;
    found.module.start = std::min(found.module.start, start);
    found.end = std::max(found.end, start + segment.p_memsz);
    found.holds_address |= address - start < segment.p_memsz;
  }
  return found;
}

/// Renews the hints on the way.
FoundModule read_list(std::uintptr_t address) {
  ++readings_begun;
  FoundModule wanted;
  std::size_t count = 0;
  for (const link_map* map = _r_debug.r_map; map != nullptr && count < hints.size(); map = peek(map->l_next)) {
    const bool is_lasting = count < lasting_count;
    if (!is_lasting && !is_listed(map)) break;
    const Description found = describe(map, is_lasting, address);
    Hint& hint = hints[count++];
    hint.start = found.module.start;
    hint.end = found.end;
    hint.map = map;
    if (map->l_addr == _r_debug.r_ldbase) lasting_count = count;  // the loader itself, which dlopen adds nothing before
    if (found.holds_address) wanted = found.module;
  }
  hint_count = count;
  ++readings_ended;
  return wanted;
}

/// New modules go at the end.
bool ends_list(std::span<const Hint> known) {
  if (known.size() < 2) return false;
  const link_map* last = known.back().map;
  return (known.size() <= lasting_count || is_listed(last)) && peek(last->l_next) == nullptr &&
         peek(last->l_prev) == known[known.size() - 2].map &&
         describe(last, known.size() <= lasting_count).end == known.back().end;
}

}  // namespace

FoundModule find_in_loader_list(std::uintptr_t address) {
  if (headers_offset() == 0) return {};
  const std::uint64_t readings = readings_ended;
  const std::span known = std::span(hints).first(hint_count);
  for (const Hint& hint : known) {
    if (address < hint.start.load(std::memory_order_relaxed) || address >= hint.end.load(std::memory_order_relaxed))
      continue;
    const link_map* map = hint.map;
    const bool is_lasting = static_cast<std::size_t>(&hint - known.data()) < lasting_count;
    const Description found = is_lasting || is_listed(map) ? describe(map, is_lasting, address) : Description();
    if (found.holds_address) return found.module;
    if (found.end != hint.end) return read_list(address);
  }
  // Generated code comes here on every walk, so the list is read again only if it may have changed.
  return ends_list(known) && readings_begun == readings ? FoundModule() : read_list(address);
}

}  // namespace layertrace::stack
