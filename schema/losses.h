#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace layertrace::schema {

/// Why a call went unrecorded. Captures hold these numbers: append only.
enum class LossCounter : std::size_t {
  kOutputFailed,
  kSignalHandler,
  kNoMemory,
  kCuptiDropped,
  kAfterLastFlush,
  kSlowOutput
};

struct LossDescription {
  std::string_view code;
  std::string_view cause;
  std::string_view remedy;
};

inline constexpr std::array<LossDescription, 6> kLosses{{
    {"output_failed", "the capture could no longer be written",
     "Free some space, or point LAYERTRACE_OUTPUT at another file system."},
    {"signal_handler", "a signal handler made them while its thread was recording another call",
     "Figures for what the handler does are too low."},
    {"no_memory", "the recorder could not map memory for a thread", "Raise the process's address-space limit."},
    {"gpu_records_dropped", "CUPTI had no room for them",
     "They are CUDA calls and GPU work, so the counts and times of both are too low."},
    {"gpu_work_after_exit", "they gave the GPU work during exit, after CUPTI had been flushed for the last time",
     "Figures for the program's clean-up are too low."},
    {"slow_output", "writing held the program up, so recording paused",
     "Point LAYERTRACE_OUTPUT at a faster file system, record less with --skip, or pass --slow-output wait."},
}};

}  // namespace layertrace::schema
