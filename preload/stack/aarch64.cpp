#if defined(__aarch64__)

#include <array>

#include "preload/stack/cursor.h"
#include "preload/sys/memory.h"

namespace layertrace::stack {

UnwindRule UnwindRule::from(const TableState& state) {
  const SavedRegister& link = state.return_address;
  if (link.where == SavedRegister::kUndefined) return {kOutermost};
  if (state.cfa_base != TableState::kSpBase && state.cfa_base != TableState::kFpBase) return {};
  UnwindRule rule{state.cfa_base == TableState::kSpBase ? kFromSp : kFromFp};
  rule.offset_words = state.cfa_offset / 8;
  if (static_cast<std::int32_t>(rule.offset_words) * 8 != state.cfa_offset) return {};
  rule.fp_place = state.fp.where == SavedRegister::kUnchanged ? kFpUnchanged : kFpLost;
  if (link.where == SavedRegister::kUnchanged) return rule;
  if (link.where != SavedRegister::kAtCfa) return {};

  if (state.fp.where == SavedRegister::kAtCfa && state.fp.offset == link.offset - 8) rule.fp_place = kFpBelowReturn;
  for (const auto& [place, bytes] :
       {std::pair(kBelowCfa, -link.offset), {kAboveBase, state.cfa_offset + link.offset}}) {
    rule.return_place = place;
    rule.return_words = bytes / 8;
    if (static_cast<std::int32_t>(rule.return_words) * 8 == bytes) return rule;
  }
  return {};
}

// A signal handler returns to these two instructions in the vDSO, which has had no table for them since Linux 5.8.
UnwindRule UnwindRule::without_table(std::uintptr_t address) {
  using Code = std::array<std::uint32_t, 2>;
  constexpr Code kReturnFromSignal{0xD2801168, 0xD4000001};  // mov x8, #SYS_rt_sigreturn; svc #0
  const std::uintptr_t next = (address + 1) / sizeof(std::uint32_t) * sizeof(std::uint32_t);
  return {sys::is_readable(next) && *reinterpret_cast<const Code*>(next) == kReturnFromSignal ? kSignal : kUnknown};
}

}  // namespace layertrace::stack

#endif
