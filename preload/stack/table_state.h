#pragma once

#include <cstdint>

namespace layertrace::stack {

struct SavedRegister {
  enum Where : std::uint8_t { kUnchanged, kAtCfa, kAtFp, kUndefined, kElsewhere } where = kUnchanged;
  std::int32_t offset = 0;
};

/// The columns of the call frame table that lead to the caller.
struct TableState {
  enum Base : std::uint8_t { kSpBase, kFpBase, kLoadedFromFp, kOtherBase } cfa_base = kOtherBase;
  std::int32_t cfa_offset = 0;
  SavedRegister fp;
  SavedRegister return_address;
};

}  // namespace layertrace::stack
