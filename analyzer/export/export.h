#pragma once

// Writes a source for other people's tools. See docs/export.md.

#include <filesystem>

#include "analyzer/report/report.h"

namespace layertrace::exports {

enum class Format { kPerfetto, kChrome, kPprof, kFolded, kSqlite, kParquet };
enum class ProfileKind { kHeap, kPeak, kLeaks, kCpu };

struct Request {
  Format format{};
  std::filesystem::path output;  // - is standard output

  // For timelines: how much before the window to read. None leaves it to the source.
  std::optional<Nanos> lead_in;

  // For pprof and folded stacks.
  ProfileKind profile = ProfileKind::kHeap;
  std::string space;  // empty for the default
  bool by_layer = false;
  bool retained = false;

  // For SQLite and Parquet.
  bool without_events = false;
  bool append = false;
};

struct Input {
  Source& source;
  symbols::Symbolizer& symbolizer;
  const report::Scope& scope;
  Progress progress;  // it may throw, to stop the export
};

struct Outcome {
  Tables report;
  std::vector<std::string> notes;  // for the user
  std::optional<std::uint64_t> bytes;
};

/// Finds what can be found wrong before a capture is read. Throws Error.
void check(const Request& request);

/// If it throws, what was at the output is still there.
Outcome run(const Request& request, const Input& input);

}  // namespace layertrace::exports
