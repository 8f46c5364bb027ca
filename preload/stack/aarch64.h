#pragma once

// The frames of aarch64. Include cursor.h.

#include <ucontext.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "preload/stack/table_state.h"

#if defined(__clang__) && !defined(__clang_analyzer__)
#error "On aarch64 the shim needs GCC, for __builtin_dwarf_cfa."
#endif

/// A function's own record of its caller may lie anywhere in its frame, and so does not tell the caller's sp.
#define HOOK_FRAME                                                                                                     \
  ::layertrace::stack::Caller::note(__builtin_alloca(sizeof(::layertrace::stack::Caller)), __builtin_frame_address(0), \
                                    __builtin_return_address(0), __builtin_dwarf_cfa())

namespace layertrace::stack {

constexpr std::uint64_t kDwarfFp = 29;
constexpr std::uint64_t kDwarfSp = 31;
constexpr std::uint64_t kDwarfReturnAddress = 30;

/// What HOOK_FRAME points at.
struct Caller {
  static const void* note(void* place, const void* record, const void* return_address, const void* sp) {
    return new (place) Caller{*static_cast<const std::uintptr_t*>(record),
                              reinterpret_cast<std::uintptr_t>(return_address), reinterpret_cast<std::uintptr_t>(sp)};
  }

  std::uintptr_t fp;
  std::uintptr_t return_address;
  std::uintptr_t sp;
};

/// The return address stays in the link register until a function saves it. GCC does that near the bottom of a frame of
/// any size, and Clang near the top, so its slot is counted from either end.
struct UnwindRule {
  enum Kind : std::uint32_t {
    kUnknown,
    kFromSp,
    kFromFp,
    kSignal,  // sp points at a siginfo_t and a ucontext_t
    kOutermost,
  };
  enum Return : std::uint32_t { kInLink, kBelowCfa, kAboveBase };  // the base is sp or fp, by the kind
  enum Fp : std::uint32_t { kFpUnchanged, kFpBelowReturn, kFpLost };

  static UnwindRule from(const TableState& state);
  static UnwindRule without_table(std::uintptr_t address);

  bool keeps_fp() const { return fp_place == kFpUnchanged; }

  std::uint32_t kind : 3;
  std::uint32_t return_place : 2;
  std::uint32_t return_words : 7;
  std::uint32_t fp_place : 2;
  std::uint32_t offset_words : 18;
};

struct Cursor {
  static Cursor caller_of(const void* frame) {
    const auto& caller = *static_cast<const Caller*>(frame);
    return {caller.return_address - 1, caller.sp, caller.fp};
  }

  template <class Stack>
  [[gnu::always_inline]] bool step(UnwindRule rule, Stack& stack) {
    if (rule.kind != UnwindRule::kFromSp && rule.kind != UnwindRule::kFromFp) [[unlikely]] {
      return rule.kind == UnwindRule::kSignal && leave_handler(stack);
    }
    const std::uintptr_t cfa = (rule.kind == UnwindRule::kFromSp ? sp : fp) + rule.offset_words * kWord;
    std::uintptr_t return_address = std::exchange(link, 0);
    if (rule.return_place == UnwindRule::kInLink) [[unlikely]] {
      if (return_address == 0 || cfa < sp) return false;
    } else {
      const std::uintptr_t slot = return_slot(rule, cfa);
      if (cfa <= sp || !stack.load(slot, return_address)) return false;
      if (rule.fp_place == UnwindRule::kFpBelowReturn && !stack.load(slot - kWord, fp)) return false;
    }
    if (rule.fp_place == UnwindRule::kFpLost) fp = 0;
    sp = cfa;
    address = without_signature(return_address) - 1;
    return true;
  }

  template <class Add>
  void for_each_word_to(const Cursor& caller, UnwindRule rule, bool with_fp, Add add) const {
    if (rule.return_place == UnwindRule::kInLink) return;
    const std::uintptr_t slot = return_slot(rule, caller.sp);
    add(slot, *reinterpret_cast<const std::uintptr_t*>(slot));  // with its signature
    if (with_fp && rule.fp_place == UnwindRule::kFpBelowReturn) add(slot - kWord, caller.fp);
  }

  std::uintptr_t address;
  std::uintptr_t sp;
  std::uintptr_t fp;
  std::uintptr_t link = 0;  // known only in a frame that was interrupted

 private:
  static constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);

  static std::uintptr_t return_slot(UnwindRule rule, std::uintptr_t cfa) {
    const bool is_below_cfa = rule.return_place == UnwindRule::kBelowCfa;
    return cfa - (is_below_cfa ? rule.return_words : rule.offset_words - rule.return_words) * kWord;
  }

  /// `hint #7` is xpaclri, which does nothing on a processor without pointer authentication.
  static std::uintptr_t without_signature(std::uintptr_t return_address) {
    register std::uintptr_t x30 asm("x30") = return_address;
    asm("hint #7" : "+r"(x30));
    return x30;
  }

  template <class Stack>
  bool leave_handler(Stack& stack) {
    const std::uintptr_t context = sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
    const std::uintptr_t registers = context + offsetof(mcontext_t, regs);
    if (!stack.load(registers + kDwarfFp * kWord, fp) || !stack.load(registers + kDwarfReturnAddress * kWord, link) ||
        !stack.load(context + offsetof(mcontext_t, sp), sp) || !stack.load(context + offsetof(mcontext_t, pc), address))
      return false;
    stack.enter(sp);
    return true;
  }
};

}  // namespace layertrace::stack
