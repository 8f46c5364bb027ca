#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "preload/stack/dynamic_symbols.h"

namespace layertrace::stack {

/// Finds the exported function that covers an address, so that a capture has names without its binaries.
class ExportIndex {
 public:
  /// Empty if none covers it: the nearest one before would be a believable but wrong name.
  std::string_view name_at(const link_map& map, std::uint64_t offset);

  void release();

 private:
  void build();

  unsigned lookups_ = 0;
  DynamicSymbols table_;
  std::span<const Elf64_Sym> symbols_;
  std::span<std::uint64_t> by_address_;  // each function's address, above its index
};

}  // namespace layertrace::stack
