#include <unistd.h>

#include <csignal>
#include <iostream>

#include "analyzer/capture/archive.h"
#include "analyzer/capture/capture.h"
#include "analyzer/cli/commands.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/launch/launch.h"
#include "analyzer/model/error.h"
#include "analyzer/report/report.h"
#include "analyzer/symbols/symbolizer.h"

namespace layertrace::cli {
namespace {

namespace fs = std::filesystem;

/// Whether a directory could be made or written there. If not, the shim has said why.
bool is_writable_place(const fs::path& directory) {
  std::error_code error;
  fs::path existing = fs::absolute(directory, error);
  while (!fs::exists(existing, error) && existing.has_relative_path()) existing = existing.parent_path();
  std::string probe = existing / ".layertrace-XXXXXX";
  return mkdtemp(probe.data()) != nullptr && rmdir(probe.c_str()) == 0;
}

void pass_on_to_shim(const RecordOptions& options) {
  if (!options.cupti.empty())
    setenv("LAYERTRACE_CUPTI", options.cupti == "off" ? "off" : fs::absolute(options.cupti).c_str(), 1);
  if (!options.engines.empty()) setenv("LAYERTRACE_ENGINES", options.engines.c_str(), 1);
  if (!options.system_interval.empty()) setenv("LAYERTRACE_SYSTEM_INTERVAL", options.system_interval.c_str(), 1);
  for (const auto& [name, value] : {std::pair{"LAYERTRACE_DELAY", &options.delay},
                                    {"LAYERTRACE_DURATION", &options.duration},
                                    {"LAYERTRACE_ONLY", &options.only},
                                    {"LAYERTRACE_SKIP", &options.skip},
                                    {"LAYERTRACE_PROGRAMS", &options.programs},
                                    {"LAYERTRACE_MAX_SIZE", &options.max_size},
                                    {"LAYERTRACE_KEEP_LAST", &options.keep_last},
                                    {"LAYERTRACE_HEAP_SAMPLE", &options.heap_sample},
                                    {"LAYERTRACE_SLOW_OUTPUT", &options.slow_output}}) {
    if (!value->empty()) setenv(name, value->c_str(), 1);
  }
  if (options.paused) setenv("LAYERTRACE_PAUSED", "1", 1);
  if (options.leak_check) setenv("LAYERTRACE_LEAK_CHECK", "1", 1);
  if (options.cpu) setenv("LAYERTRACE_CPU", "1", 1);
  if (options.cpu_rate) setenv("LAYERTRACE_CPU_RATE", std::to_string(*options.cpu_rate).c_str(), 1);
  if (options.no_nvml) setenv("LAYERTRACE_NO_NVML", "1", 1);
  if (options.cupti_dump) setenv("LAYERTRACE_CUPTI_DUMP", "1", 1);
}

/// Everything goes to standard error: standard output is the program's.
void finish_capture(const fs::path& directory, const RecordOptions& options) {
  if (!capture::holds_capture(directory)) {
    if (!is_writable_place(directory)) return;
    throw Error(
        "nothing was recorded, because {} did not load the shim: it may be statically linked, setuid, or built for "
        "another architecture",
        options.command.front());
  }
  ProgressBar bar;
  capture::Capture source(std::span(&directory, 1));
  symbols::Symbolizer symbolizer(source, options.symbols);
  capture::embed_symbols(symbolizer.bundle(bar.callback()), directory);
  if (options.quiet) return;

  const Tables tables = report::build_report(source, symbolizer, {}, bar.callback());
  bar.clear();
  render::Page page(std::cerr, describe_terminal(STDERR_FILENO));
  page.gap();
  render::show_first_screen(page, tables, {});
  page.gap();
  page.paragraph(
      fmt::format("For more: layertrace findings|layers|steps|leaks|memory|io|startup|kernels {}", directory.string()),
      render::Style::kFaint, 0);
}

}  // namespace

void run_record(const RecordOptions& options) {
  if (!options.append && !options.output.empty() && capture::holds_capture(options.output)) {
    throw Error(
        "{} holds a capture already. Remove it, choose another -o, or pass --append to report both runs as one.",
        options.output.string());
  }
  pass_on_to_shim(options);
  const launch::Outcome outcome = launch::run_traced(options.command, launch::find_shim(), options.output);

  // Whatever goes wrong from here on, the status is the program's.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  try {
    if (outcome.started) finish_capture(outcome.capture, options);
  } catch (const std::exception& error) {
    say(error.what());
  }
  launch::end_like(outcome.wait_status);
}

}  // namespace layertrace::cli
