#pragma once

// The doctor learns by recording a small program. That is no mode of layertrace itself, which may be running on a
// glibc of its own.

#include <filesystem>

#include "analyzer/doctor/child.h"
#include "analyzer/model/process.h"
#include "analyzer/table/table.h"

namespace layertrace::doctor {

inline constexpr const char* kCudaToolVariable = "CUDA_INJECTION64_PATH";
inline constexpr const char* kNvtxToolVariable = "NVTX_INJECTION64_PATH";

/// The LAYERTRACE_ variables that are set.
Variables settings_in_environment();

struct Trial : Ending {
  /// What the probe printed after this key: every time, or the last time.
  std::vector<std::string> all(std::string_view key) const;
  std::string last(std::string_view key) const;

  /// How it ended and what it complained of, to follow "the probe".
  std::string account() const;

  std::vector<Table::Row> rows(std::string_view table) const { return table_named(tables, table).all(); }

  /// A figure of one space of memory; zero if it was not recorded.
  double memory(std::string_view space, std::string_view column) const;

  // If it left a capture. Stacks in the tables can no longer be read.
  std::optional<Process> process;
  Tables tables;
};

class Probe {
 public:
  struct Conditions {
    Variables variables;          // the user's settings and other profilers are taken away first
    std::filesystem::path place;  // for the capture, which is removed; by default a temporary one
    std::chrono::nanoseconds patience = kUsualPatience;
  };

  Probe(std::filesystem::path program, std::filesystem::path shim)
      : program_(std::move(program)), shim_(std::move(shim)) {}

  const std::filesystem::path& program() const { return program_; }
  const std::filesystem::path& shim() const { return shim_; }

  Trial run_alone(const char* task, std::chrono::nanoseconds patience = kUsualPatience) const;
  Trial record(const char* task, const Conditions& conditions) const;

 private:
  std::filesystem::path program_;
  std::filesystem::path shim_;
};

}  // namespace layertrace::doctor
