#pragma once

// The frames of x86-64. Include cursor.h.

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

#include "preload/stack/table_state.h"

/// Where a stack begins: at the caller of the function in whose own body this stands. It points at that caller's fp and
/// the return address, and is good until the function returns or makes a tail call.
#define HOOK_FRAME __builtin_frame_address(0)

namespace layertrace::stack {

// DWARF's numbers for the registers.
constexpr std::uint64_t kDwarfFp = 6;
constexpr std::uint64_t kDwarfSp = 7;
constexpr std::uint64_t kDwarfReturnAddress = 16;

/// How to get from a frame to its caller's. The return address lies just below the canonical frame
/// address (CFA), and the caller's stack pointer is the CFA.
struct UnwindRule {
  enum Kind : std::uint32_t {
    kUnknown,    // no table covers the address, or it asks for more than these kinds can say
    kFromSp,     // CFA = sp + offset
    kFromFp,     // CFA = fp + offset
    kRealigned,  // CFA = *(fp - offset), and the caller's fp is at *fp
    kSignal,     // sp points at a ucontext_t
    kOutermost,
  };
  static constexpr std::uint32_t kFpUnchanged = 0;
  static constexpr std::uint32_t kFpLost = 255;

  static UnwindRule from(const TableState& state);
  static UnwindRule without_table(std::uintptr_t /*address*/) { return {}; }

  bool keeps_fp() const { return fp_slot == kFpUnchanged; }

  std::uint32_t kind : 3;
  std::uint32_t fp_slot : 8;  // the caller's fp is saved this many words below the CFA
  std::uint32_t offset_words : 21;
};

/// One frame of a walk. It only ever reads the program's stack.
struct Cursor {
  /// The caller of the function whose HOOK_FRAME this is.
  static Cursor caller_of(const void* frame) {
    const auto* words = static_cast<const std::uintptr_t*>(frame);
    return {words[1] - 1, reinterpret_cast<std::uintptr_t>(words + 2), words[0]};
  }

  /// Moves to the caller. False if it cannot be found.
  template <class Stack>
  [[gnu::always_inline]] bool step(UnwindRule rule, Stack& stack) {
    const std::uintptr_t offset = std::uintptr_t{rule.offset_words} * kWord;
    std::uintptr_t cfa = (rule.kind == UnwindRule::kFromSp ? sp : fp) + offset;
    if (rule.kind != UnwindRule::kFromSp && rule.kind != UnwindRule::kFromFp) [[unlikely]] {
      if (rule.kind == UnwindRule::kSignal) return leave_handler(stack);
      if (rule.kind != UnwindRule::kRealigned || !stack.load(fp - offset, cfa) || !stack.load(fp, fp)) return false;
    } else if (rule.fp_slot == UnwindRule::kFpLost) [[unlikely]] {
      fp = 0;
    } else if (rule.fp_slot != UnwindRule::kFpUnchanged && !stack.load(cfa - rule.fp_slot * kWord, fp)) {
      return false;
    }
    if (cfa <= sp || !stack.load(cfa - kWord, address)) return false;
    sp = cfa;
    --address;
    return true;
  }

  /// Calls `add(address, value)` for each word that a step to `caller` depended on, other than out of a signal handler.
  template <class Add>
  void for_each_word_to(const Cursor& caller, UnwindRule rule, bool with_fp, Add add) const {
    add(caller.sp - kWord, caller.address + 1);
    if (rule.kind == UnwindRule::kRealigned) {
      if (with_fp) add(fp, caller.fp);
      add(fp - rule.offset_words * kWord, caller.sp);
    } else if (with_fp && rule.fp_slot != UnwindRule::kFpUnchanged && rule.fp_slot != UnwindRule::kFpLost) {
      add(caller.sp - rule.fp_slot * kWord, caller.fp);
    }
  }

  std::uintptr_t address;  // inside the instruction in progress: a return address may belong to the next function
  std::uintptr_t sp;
  std::uintptr_t fp;

 private:
  static constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);

  template <class Stack>
  bool leave_handler(Stack& stack) {
    const std::uintptr_t registers = sp + offsetof(ucontext_t, uc_mcontext.gregs);
    if (!stack.load(registers + REG_RIP * kWord, address) || !stack.load(registers + REG_RBP * kWord, fp) ||
        !stack.load(registers + REG_RSP * kWord, sp)) {
      return false;
    }
    stack.enter(sp);
    return true;
  }
};

}  // namespace layertrace::stack
