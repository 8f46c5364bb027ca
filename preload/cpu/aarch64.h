#pragma once

#include <asm/perf_regs.h>

#include <array>

#include "preload/stack/cursor.h"

namespace layertrace::cpu {

using stack::Cursor;

constexpr std::uint64_t kRegisterMask =
    1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR | 1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC;
constexpr std::array kRegisters{&Cursor::fp, &Cursor::link, &Cursor::sp, &Cursor::address};

}  // namespace layertrace::cpu
