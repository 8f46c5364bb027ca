#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>

#include "analyzer/capture/archive.h"
#include "analyzer/capture/capture.h"
#include "analyzer/cli/commands.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/launch/launch.h"
#include "analyzer/launch/obstacles.h"
#include "analyzer/model/error.h"
#include "analyzer/report/report.h"
#include "analyzer/symbols/symbolizer.h"

namespace layertrace::cli {
namespace {

namespace fs = std::filesystem;

/// Everything goes to standard error: standard output is the program's.
void finish_capture(const fs::path& directory, const RecordOptions& options) {
  if (!capture::holds_capture(directory)) {
    if (!launch::obstacle_to_writing(directory).empty()) return;  // the shim has said why
    throw Error("nothing was recorded, because {0} did not start or did not load the shim. Try: layertrace doctor {0}",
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
  for (const auto& [variable, value] : options.settings) setenv(variable.c_str(), value.c_str(), 1);
  const launch::Outcome outcome = launch::run_traced(options.command, launch::find_shim(), options.output);

  // Whatever goes wrong from here on, the status is the program's.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  try {
    if (outcome.started) finish_capture(outcome.capture, options);
    // The capture cannot tell this, and a shell would name layertrace.
    if (outcome.started && !options.quiet && WIFSIGNALED(outcome.wait_status)) {
      const int signal = WTERMSIG(outcome.wait_status);
      say(fmt::format("{} was ended by signal {} ({})", options.command.front(), signal, strsignal(signal)));
    }
  } catch (const std::exception& error) {
    say(error.what());
  }
  launch::end_like(outcome.wait_status);
}

}  // namespace layertrace::cli
