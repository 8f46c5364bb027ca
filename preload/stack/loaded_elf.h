#pragma once

#include <elf.h>
#include <link.h>

#include <cstdint>
#include <span>

#include "preload/stack/module_finder.h"

namespace layertrace::stack {

/// A view of a module as the loader mapped it. It calls nothing in the loader that locks.
class LoadedElf {
 public:
  LoadedElf() = default;
  explicit LoadedElf(const link_map& map);

  std::uintptr_t bias() const { return bias_; }
  std::span<const Elf64_Phdr> segments() const { return segments_; }

  /// Empty if there is none.
  std::span<const std::uint8_t> build_id() const;

  /// Changes a word of its data, which the loader may have made read-only. Does nothing if the system forbids that.
  void overwrite(std::uint64_t& word, std::uint64_t value) const;

 private:
  std::uintptr_t bias_ = 0;
  std::span<const Elf64_Phdr> segments_;
};

}  // namespace layertrace::stack
