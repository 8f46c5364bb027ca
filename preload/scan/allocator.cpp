#include "preload/scan/allocator.h"

#include <algorithm>
#include <cstring>

#include "preload/runtime/hook.h"
#include "preload/stack/dynamic_symbols.h"
#include "preload/stack/loaded_elf.h"
#include "preload/sys/memory.h"
#include "preload/sys/text.h"

namespace layertrace::scan {
namespace {

NEXT_SYMBOL(malloc, "malloc");

struct Make {
  std::string_view name;
  std::string_view function;  // that only it has
  std::string_view message;   // the start of one, for a build that exports no more than it must
};
constexpr std::array<Make, 6> kMakes{{{"jemalloc", "mallctl", "<jemalloc>: "},
                                      {"tcmalloc", "tc_malloc", "tcmalloc: "},
                                      {"mimalloc", "mi_malloc", "mimalloc: "},
                                      {"AddressSanitizer", "__asan_init"},
                                      {"ThreadSanitizer", "__tsan_init"},
                                      {"LeakSanitizer", "__lsan_init"}}};

bool has_constant(const link_map& module, std::string_view text) {
  constexpr std::size_t kMostBytes = 16U << 20U;  // this is start-up, and reading a page may mean fetching it
  const stack::LoadedElf elf(module);
  return std::ranges::any_of(elf.segments(), [&](const Elf64_Phdr& segment) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) return false;
    const auto* start = reinterpret_cast<const char*>(elf.bias() + segment.p_vaddr);
    return std::string_view(start, std::min(segment.p_filesz, kMostBytes)).find(text) != std::string_view::npos;
  });
}

bool moves_blocks(std::string_view function) {
  constexpr std::array<std::string_view, 24> kPlain{
      "malloc",     "calloc",         "realloc",         "reallocarray",    "reallocf",
      "memalign",   "posix_memalign", "aligned_alloc",   "valloc",          "pvalloc",
      "free",       "cfree",          "mallocx",         "rallocx",         "xallocx",
      "dallocx",    "sdallocx",       "sallocx",         "free_sized",      "free_aligned_sized",
      "reallocarr", "vfree",          "_aligned_malloc", "__posix_memalign"};
  if (function.starts_with("__libc_")) function.remove_prefix(std::string_view("__libc_").size());
  return std::ranges::find(kPlain, function) != kPlain.end();
}

/// Those that a replacement has beyond libc's. Its strdup, unlike libc's, does not call malloc.
bool moves_blocks_of_replacement(std::string_view function) {
  const auto has = [&](std::string_view part) { return function.find(part) != std::string_view::npos; };
  if (function.starts_with("_Zn") || function.starts_with("_Zd")) return true;
  if (function.starts_with("mi_") || function.starts_with("tc_"))
    return (has("alloc") || has("free") || has("new") || has("delete") || has("dup") || has("memalign")) &&
           !has("nallocx");
  return function == "strdup" || function == "strndup" || function == "realpath";
}

std::string_view bypass_in(const link_map& module, std::span<const Elf64_Rela> table) {
  const stack::DynamicSymbols symbols(module);
  const link_map* libc = runtime::c_library();
  const link_map* allocator = next_allocator();
  for (const Elf64_Rela& relocation : table) {
    const auto type = ELF64_R_TYPE(relocation.r_info);
    if (type != sys::kCallRelocation && type != sys::kTableRelocation && type != sys::kDataRelocation) continue;
    const void* bound = nullptr;
    std::memcpy(&bound, reinterpret_cast<const void*>(module.l_addr + relocation.r_offset), sizeof bound);
    const link_map* target = stack::module_at(bound);
    if (target != libc && target != allocator) continue;
    const std::string_view name = symbols.name_of(symbols.at(ELF64_R_SYM(relocation.r_info)));
    if (moves_blocks(name) || (target != libc && moves_blocks_of_replacement(name))) return name;
  }
  return {};
}

}  // namespace

std::string_view name_allocator_in(const link_map& module) {
  for (const Make& make : kMakes) {
    if (stack::DynamicSymbols(module).find(make.function) != nullptr) return make.name;
  }
  for (const Make& make : kMakes) {
    if (!make.message.empty() && has_constant(module, make.message)) return make.name;
  }
  return {};
}

const link_map* built_in_allocator() {
  for (const link_map* module = stack::module_at(&kMakes)->l_prev; module != nullptr; module = module->l_prev) {
    if (stack::DynamicSymbols(*module).find("malloc") != nullptr) return module;
  }
  return nullptr;
}

const link_map* next_allocator() { return stack::module_at(next_malloc.address()); }

// By its file, since a library that merely contains one may map memory for other ends too.
bool is_allocator_known() {
  const link_map* module = next_allocator();
  const std::string_view name = module == nullptr ? "" : sys::base_name(module->l_name);
  return module == runtime::c_library() || name.starts_with("libjemalloc") || name.starts_with("libtcmalloc") ||
         name.starts_with("libmimalloc");
}

Bypass find_bypass() {
  const link_map* self = stack::module_at(&kMakes);
  const link_map* module = self;
  while (module->l_prev != nullptr) module = module->l_prev;
  for (; module != nullptr; module = module->l_next) {
    // One that is still being loaded has run nothing.
    if (module == self || module == runtime::c_library() || module == next_allocator() ||
        stack::module_at(module->l_ld) != module)
      continue;
    const stack::Relocations relocations(*module);
    for (const auto table : {relocations.of_calls, relocations.of_data}) {
      if (const std::string_view function = bypass_in(*module, table); !function.empty()) return {module, function};
    }
  }
  return {};
}

}  // namespace layertrace::scan
