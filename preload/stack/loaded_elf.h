#pragma once

#include <elf.h>
#include <link.h>

#include <cstdint>
#include <span>

namespace layertrace::stack {

/// A view of a module as the loader mapped it. It reads memory only, and calls nothing in the loader that locks.
class LoadedElf {
 public:
  LoadedElf() = default;
  explicit LoadedElf(const link_map& map);

  std::uintptr_t bias() const { return bias_; }
  std::span<const Elf64_Phdr> segments() const { return segments_; }

  /// Empty if there is none.
  std::span<const std::uint8_t> build_id() const;

 private:
  std::uintptr_t bias_ = 0;
  std::span<const Elf64_Phdr> segments_;
};

/// The module that holds an address, or null. Takes no lock.
const link_map* module_at(const void* address);

}  // namespace layertrace::stack
