#include "preload/stack/export_index.h"

#include <algorithm>

#include "preload/sys/memory.h"

namespace layertrace::stack {
namespace {

// Sorting costs about as much as this many scans, which is more than a short-lived process needs.
constexpr unsigned kScansBeforeSorting = 32;

constexpr unsigned kIndexBits = 24;
constexpr std::uint64_t kIndexMask = (1U << kIndexBits) - 1;

bool is_function(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && symbol.st_size != 0;
}

bool covers(const Elf64_Sym& symbol, std::uint64_t offset) {
  return offset - symbol.st_value < symbol.st_size && is_function(symbol);
}

}  // namespace

std::string_view ExportIndex::name_at(const link_map& map, std::uint64_t offset) {
  if (lookups_ == 0) {
    table_ = DynamicSymbols(map);
    symbols_ = table_.all();
  }
  if (++lookups_ == kScansBeforeSorting) build();

  // Of several names for one function, the shortest is the public one: fopen, not _IO_fopen.
  std::string_view best;
  const auto consider = [&](const Elf64_Sym& symbol) {
    if (!covers(symbol, offset)) return false;
    const std::string_view name = table_.name_of(symbol);
    if (best.empty() || name.size() < best.size() || (name.size() == best.size() && name < best)) best = name;
    return true;
  };
  if (by_address_.empty()) {
    std::ranges::for_each(symbols_, consider);
  } else {
    auto after = std::ranges::upper_bound(by_address_, offset << kIndexBits | kIndexMask);
    while (after != by_address_.begin() && consider(symbols_[*(after - 1) & kIndexMask])) --after;
  }
  return best;
}

void ExportIndex::build() {
  if (symbols_.size() > kIndexMask) return;
  by_address_ = sys::map_array<std::uint64_t>(std::ranges::count_if(symbols_, is_function));
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < symbols_.size() && count < by_address_.size(); ++i) {
    if (is_function(symbols_[i])) by_address_[count++] = symbols_[i].st_value << kIndexBits | i;
  }
  // Heap sort needs no stack to speak of.
  std::ranges::make_heap(by_address_);
  std::ranges::sort_heap(by_address_);
}

void ExportIndex::release() {
  if (!by_address_.empty()) sys::unmap_memory(by_address_.data(), by_address_.size_bytes());
  *this = {};
}

}  // namespace layertrace::stack
