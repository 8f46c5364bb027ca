#if defined(__x86_64__)

#include <algorithm>

#include "preload/stack/cursor.h"

namespace layertrace::stack {
namespace {

std::uint32_t fp_slot_of(SavedRegister fp) {
  if (fp.where == SavedRegister::kUnchanged) return UnwindRule::kFpUnchanged;
  const bool fits = fp.where == SavedRegister::kAtCfa && fp.offset < 0 && fp.offset % 8 == 0;
  return fits ? std::min<std::uint32_t>(-fp.offset / 8, UnwindRule::kFpLost) : UnwindRule::kFpLost;
}

}  // namespace

UnwindRule UnwindRule::from(const TableState& state) {
  if (state.return_address.where == SavedRegister::kUndefined) return {kOutermost};
  if (state.return_address.where != SavedRegister::kAtCfa || state.return_address.offset != -8) return {};
  UnwindRule rule{kUnknown, fp_slot_of(state.fp)};
  rule.offset_words = state.cfa_offset / 8;
  if (static_cast<std::int32_t>(rule.offset_words) * 8 != state.cfa_offset) return {};
  if (state.cfa_base == TableState::kSpBase) rule.kind = kFromSp;
  if (state.cfa_base == TableState::kFpBase) rule.kind = kFromFp;
  if (state.cfa_base == TableState::kLoadedFromFp && state.fp.where == SavedRegister::kAtFp) {
    rule.kind = kRealigned;
  }
  return rule;
}

}  // namespace layertrace::stack

#endif
