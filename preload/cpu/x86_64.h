#pragma once

#include <asm/perf_regs.h>

#include <array>

#include "preload/stack/cursor.h"

namespace layertrace::cpu {

using stack::Cursor;

/// What a sample is to hold, and the order in which it does.
constexpr std::uint64_t kRegisterMask = 1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP;
constexpr std::array kRegisters{&Cursor::fp, &Cursor::sp, &Cursor::address};

}  // namespace layertrace::cpu
