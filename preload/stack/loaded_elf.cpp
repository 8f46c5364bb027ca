#include "preload/stack/loaded_elf.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "preload/sys/memory.h"

namespace layertrace::stack {
namespace {

std::span<const Elf64_Phdr> segments_at(std::uintptr_t address) {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(address);
  if (!sys::is_readable(address) || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  const std::span segments(reinterpret_cast<const Elf64_Phdr*>(address + header->e_phoff), header->e_phnum);
  // patchelf may have moved them to a part of the file that is mapped elsewhere.
  if (!sys::is_readable(reinterpret_cast<std::uintptr_t>(segments.data()), segments.size_bytes())) return {};
  return segments;
}

std::span<const Elf64_Phdr> find_segments(const link_map& map) {
  const auto describes_map = [&](std::span<const Elf64_Phdr> segments) {
    return std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_DYNAMIC && map.l_addr + segment.p_vaddr == reinterpret_cast<std::uintptr_t>(map.l_ld);
    });
  };
  const std::span program(reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
  if (&map == _r_debug.r_map && describes_map(program)) return program;
  if (const auto segments = segments_at(map.l_addr); describes_map(segments)) return segments;
  const auto segments = segments_at(find_module(reinterpret_cast<std::uintptr_t>(map.l_ld)).start);
  return describes_map(segments) ? segments : std::span<const Elf64_Phdr>();
}

}  // namespace

LoadedElf::LoadedElf(const link_map& map) : bias_(map.l_addr), segments_(find_segments(map)) {}

std::span<const std::uint8_t> LoadedElf::build_id() const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_NOTE || !sys::is_readable(bias_ + segment.p_vaddr)) continue;
    const std::uint64_t alignment = segment.p_align == 8 ? 8 : 4;
    const auto align = [&](std::uint64_t size) { return (size + alignment - 1) / alignment * alignment; };
    const auto* notes = reinterpret_cast<const std::uint8_t*>(bias_ + segment.p_vaddr);
    for (std::uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= segment.p_memsz;) {
      const auto* note = reinterpret_cast<const Elf64_Nhdr*>(notes + at);
      const std::uint64_t content = align(at + sizeof *note + note->n_namesz);
      if (content + note->n_descsz > segment.p_memsz) break;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && std::memcmp(note + 1, "GNU", 4) == 0) {
        return {notes + content, note->n_descsz};
      }
      at = align(content + note->n_descsz);
    }
  }
  return {};
}

void LoadedElf::overwrite(std::uint64_t& word, std::uint64_t value) const {
  const std::uintptr_t page = sys::round_down_to_page(reinterpret_cast<std::uintptr_t>(&word));
  const bool is_read_only = std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    const std::uintptr_t start = bias_ + segment.p_vaddr;
    return segment.p_type == PT_GNU_RELRO && sys::round_down_to_page(start) <= page &&
           page < sys::round_down_to_page(start + segment.p_memsz);
  });
  if (!sys::protect_memory(&word, sizeof word, PROT_READ | PROT_WRITE)) return;
  word = value;
  if (is_read_only) sys::protect_memory(&word, sizeof word, PROT_READ);
}

}  // namespace layertrace::stack
