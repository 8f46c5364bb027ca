#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "preload/stack/cursor.h"

namespace layertrace::stack {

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
