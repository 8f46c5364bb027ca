#include "preload/stack/dynamic_symbols.h"

#include <algorithm>

namespace layertrace::stack {
namespace {

// The loader relocates these entries only where the section is writable.
std::uintptr_t address_in(const Elf64_Dyn& entry, const link_map& map) {
  return entry.d_un.d_ptr + (entry.d_un.d_ptr < map.l_addr ? map.l_addr : 0);
}

}  // namespace

DynamicSymbols::DynamicSymbols(const link_map& map) {
  for (const Elf64_Dyn* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    const std::uintptr_t address = address_in(*entry, map);
    if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<const Elf64_Sym*>(address);
    if (entry->d_tag == DT_STRTAB) names_ = reinterpret_cast<const char*>(address);
    if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = reinterpret_cast<const std::uint32_t*>(address);
    if (entry->d_tag == DT_HASH) classic_hash_ = reinterpret_cast<const std::uint32_t*>(address);
  }
  if (symbols_ == nullptr || names_ == nullptr) *this = {};
}

// ELF does not store the count: it follows from the hash table.
std::span<const Elf64_Sym> DynamicSymbols::all() const {
  if (gnu_hash_ == nullptr) return {symbols_, classic_hash_ == nullptr ? 0 : classic_hash_[1]};
  std::uint32_t last = buckets().empty() ? 0 : std::ranges::max(buckets());
  if (last == 0 || last < first_hashed()) return {};
  while (!ends_chain(last)) ++last;
  return {symbols_, last + 1};
}

const Elf64_Sym* DynamicSymbols::find(std::string_view name) const {
  const auto defines = [&](const Elf64_Sym& symbol) { return symbol.st_shndx != SHN_UNDEF && name_of(symbol) == name; };
  if (gnu_hash_ == nullptr || buckets().empty()) {
    const std::span<const Elf64_Sym> symbols = all();
    const auto found = std::ranges::find_if(symbols, defines);
    return found == symbols.end() ? nullptr : &*found;
  }
  std::uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  for (std::uint32_t index = buckets()[hash % buckets().size()]; index != 0; ++index) {
    if ((chain_entry(index) | 1U) == (hash | 1U) && defines(symbols_[index])) return &symbols_[index];
    if (ends_chain(index)) break;
  }
  return nullptr;
}

Relocations::Relocations(const link_map& map) {
  const Elf64_Rela* calls = nullptr;
  const Elf64_Rela* data = nullptr;
  std::size_t call_count = 0;
  std::size_t data_count = 0;
  std::size_t without_symbol = 0;  // these come first
  for (const Elf64_Dyn* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_JMPREL) calls = reinterpret_cast<const Elf64_Rela*>(address_in(*entry, map));
    if (entry->d_tag == DT_RELA) data = reinterpret_cast<const Elf64_Rela*>(address_in(*entry, map));
    if (entry->d_tag == DT_PLTRELSZ) call_count = entry->d_un.d_val / sizeof(Elf64_Rela);
    if (entry->d_tag == DT_RELASZ) data_count = entry->d_un.d_val / sizeof(Elf64_Rela);
    if (entry->d_tag == DT_RELACOUNT) without_symbol = entry->d_un.d_val;
  }
  if (calls != nullptr) of_calls = {calls, call_count};
  if (data != nullptr && without_symbol < data_count) of_data = {data + without_symbol, data + data_count};
}

}  // namespace layertrace::stack
