#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace layertrace::stack {

/// How to get from a frame to its caller's on x86-64, where the return address lies just below the canonical frame
/// address (CFA) and the caller's stack pointer is the CFA.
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

  std::uint32_t kind : 3;
  std::uint32_t fp_slot : 8;  // the caller's fp is saved this many words below the CFA
  std::uint32_t offset_words : 21;
};
static_assert(sizeof(UnwindRule) == 4);

/// Where the last reading of a long table stopped. A function that registers thousands of operators has one, and its
/// calls are met in order. Reset it when a module is unloaded.
struct UnwindBookmark {
  const void* entry = nullptr;  // null for none
  alignas(8) std::array<std::byte, 256> reader;
};

/// Reads the rule for an instruction from its module's .eh_frame_hdr, which may be null. It takes no lock, and writes
/// to nothing but the bookmark.
UnwindRule find_unwind_rule(const void* eh_frame_header, std::uintptr_t address, UnwindBookmark* bookmark = nullptr);

}  // namespace layertrace::stack
