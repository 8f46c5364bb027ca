#pragma once

// What each command does once its options are parsed. Each throws Error for what the user can mend.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/render/views.h"

namespace layertrace::cli {

// Exit statuses.
inline constexpr int kConditionHeld = 1;
inline constexpr int kBadInput = 2;

using Paths = std::vector<std::filesystem::path>;

/// A command that reports on captures.
struct Subject {
  const char* name;
  const char* description;
  render::View* view;
  std::vector<std::string> tables;  // the main one first; none for all
};

struct ReportOptions {
  Paths captures;
  Paths symbols;
  std::string format;
  std::filesystem::path output;
  std::vector<std::string> tables;
  std::optional<std::size_t> top;
  std::optional<std::size_t> depth;
  bool no_fold = false;
  std::string sort;
  std::string from;
  std::string to;
  std::string process;
  std::filesystem::path names;
  std::string step_at;
  bool no_inference = false;
  std::string peak_flops;
  std::string peak_bandwidth;
  std::string cpu_peak_flops;
  std::string cpu_peak_bandwidth;
  Paths suppressions;
  std::vector<std::string> fail_on;
  bool retained = false;
};

struct RecordOptions {
  std::vector<std::string> command;
  std::filesystem::path output;
  Paths symbols;
  std::filesystem::path cupti;
  std::string engines;
  std::string system_interval;
  std::string delay;
  std::string duration;
  std::string only;
  std::string skip;
  std::string programs;
  std::string max_size;
  std::string keep_last;
  std::string heap_sample;
  std::string slow_output;
  bool paused = false;
  std::optional<unsigned> cpu_rate;
  bool cpu = false;
  bool leak_check = false;
  bool no_nvml = false;
  bool cupti_dump = false;
  bool append = false;
  bool quiet = false;
};

struct SwitchOptions {
  std::filesystem::path capture;
  std::optional<std::int64_t> pid;
  std::string duration;
};

struct PackOptions {
  Paths captures;
  Paths symbols;
  std::filesystem::path output;
};

/// Returns the exit status.
int run_report(const Subject& subject, const ReportOptions& options);
int run_diff(const ReportOptions& options);

/// The last of `captures` is the SQL.
void run_query(const ReportOptions& options);
void run_tables(const std::vector<std::string>& names);
[[noreturn]] void run_record(const RecordOptions& options);

/// Starts or stops the recording of running processes, or with none only says how they stand.
void run_switch(const SwitchOptions& options, std::optional<bool> on);
void run_pack(const PackOptions& options);

}  // namespace layertrace::cli
