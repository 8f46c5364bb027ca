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
  std::vector<std::pair<std::string, std::string>> settings;  // the shim's variables, and their values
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

std::vector<std::string> report_table_names();
std::vector<std::string> diff_table_names();
std::vector<std::string> query_table_names();

/// The last of `captures` is the SQL.
void run_query(const ReportOptions& options);
void run_tables(const std::vector<std::string>& names);
[[noreturn]] void run_record(const RecordOptions& options);

/// Starts or stops the recording of running processes, or with none only says how they stand.
void run_switch(const SwitchOptions& options, std::optional<bool> on);
void run_pack(const PackOptions& options);

}  // namespace layertrace::cli
