#pragma once

#include <elf.h>
#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace layertrace::stack {

/// A loaded module's table of imports and exports. Unlike dlsym, it never locks or allocates.
class DynamicSymbols {
 public:
  DynamicSymbols() = default;
  explicit DynamicSymbols(const link_map& map);

  std::span<const Elf64_Sym> all() const;
  const Elf64_Sym& at(std::size_t index) const { return symbols_[index]; }
  std::string_view text_at(std::size_t offset) const { return names_ + offset; }
  std::string_view name_of(const Elf64_Sym& symbol) const { return names_ + symbol.st_name; }

  /// Null unless the module defines the name.
  const Elf64_Sym* find(std::string_view name) const;

 private:
  // The GNU hash table is four numbers, a Bloom filter, the buckets, and a chain entry for each hashed symbol.
  std::uint32_t first_hashed() const { return gnu_hash_[1]; }
  std::span<const std::uint32_t> buckets() const {
    return {gnu_hash_ + 4 + std::size_t{gnu_hash_[2]} * 2, gnu_hash_[0]};
  }
  /// The symbol's hash, but for the lowest bit.
  std::uint32_t chain_entry(std::uint32_t index) const {
    return *(buckets().data() + buckets().size() + (index - first_hashed()));
  }
  bool ends_chain(std::uint32_t index) const { return (chain_entry(index) & 1U) != 0; }

  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* classic_hash_ = nullptr;
};

/// A module's relocations of its calls, and those of its data that have a symbol.
struct Relocations {
  explicit Relocations(const link_map& map);

  std::span<const Elf64_Rela> of_calls;
  std::span<const Elf64_Rela> of_data;
};

}  // namespace layertrace::stack
