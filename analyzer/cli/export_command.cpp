#include <unistd.h>

#include <csignal>

#include "analyzer/cli/input.h"
#include "analyzer/cli/options.h"
#include "analyzer/cli/output.h"
#include "analyzer/export/export.h"
#include "analyzer/model/error.h"
#include "analyzer/model/events.h"

namespace layertrace::cli {
namespace {

namespace fs = std::filesystem;
using exports::Format;

// In the order of their enumerations.
constexpr std::array kFormats{"perfetto", "chrome", "pprof", "folded", "sqlite", "parquet"};
constexpr std::array kProfiles{"heap", "peak", "leaks", "cpu"};

struct ExportOptions {
  exports::Request request;
  std::string profile;
  std::string lead_in;
};

template <class Enumeration, class Names>
Enumeration named(const Names& names, std::string_view name) {
  return static_cast<Enumeration>(std::ranges::find(names, name) - names.begin());
}

Format format_for(const ReportOptions& options) {
  if (!options.format.empty()) return named<Format>(kFormats, options.format);
  using enum Format;
  const std::map<fs::path, Format> by_extension{
      {".pftrace", kPerfetto}, {".perfetto-trace", kPerfetto}, {".json", kChrome},   {".pprof", kPprof},
      {".pb", kPprof},         {".folded", kFolded},           {".sqlite", kSqlite}, {".db", kSqlite},
      {".parquet", kParquet}};
  const fs::path& path = options.output;
  const auto found = by_extension.find((path.extension() == ".gz" ? path.stem() : path).extension());
  if (found == by_extension.end())
    throw Error("the name {} does not tell the format; give --format {}", path.string(), fmt::join(kFormats, "|"));
  return found->second;
}

exports::Request request_of(const ReportOptions& options, const ExportOptions& own) {
  exports::Request request = own.request;
  const Format format = request.format = format_for(options);
  request.output = options.output;
  if (!own.profile.empty()) request.profile = named<exports::ProfileKind>(kProfiles, own.profile);
  const auto allow = [](bool is_given, std::string_view option, bool applies, std::string_view where) {
    if (is_given && !applies) throw Error("{} is only for {}", option, where);
  };
  const bool is_profile = format == Format::kPprof || format == Format::kFolded;
  allow(!own.profile.empty(), "--profile", is_profile, "pprof and folded");
  allow(!own.lead_in.empty(), "--lead-in", format <= Format::kChrome, "perfetto and chrome");
  if (!own.lead_in.empty()) request.lead_in = own.lead_in == "all" ? Window().to : parse_time("--lead-in", own.lead_in);
  allow(request.by_layer, "--by-layer", is_profile, "pprof and folded");
  allow(!request.space.empty(), "--space", is_profile && own.profile != "cpu", "profiles of memory");
  allow(request.retained, "--retained", own.profile == "leaks", "--profile leaks");
  allow(request.without_events, "--no-events", format >= Format::kSqlite, "sqlite and parquet");
  allow(request.append, "--append", format == Format::kParquet, "parquet");
  allow(options.output.extension() == ".gz", "a name that ends in .gz", format < Format::kSqlite, "the other formats");
  if (options.output.empty()) throw Error("-o needs a name, or - for standard output");
  if (options.output == "-" && format != Format::kChrome && format != Format::kFolded && isatty(STDOUT_FILENO) != 0)
    throw Error("this format is not text, and standard output is a terminal; give -o a file");
  return request;
}

/// What is written into a folder of traces could replace one, or be read as one the next time.
void check_outside_inputs(const ReportOptions& options) {
  std::error_code error;
  const fs::path place = fs::weakly_canonical(fs::absolute(options.output, error), error);
  for (const fs::path& capture : options.captures) {
    if (options.output != "-" && fs::equivalent(capture, place.parent_path(), error))
      throw Error("-o {} is inside the input {}; write it elsewhere", options.output.string(), capture.string());
  }
}

volatile std::sig_atomic_t stopping_signal = 0;

/// The first of these stops the export at its next report of progress, so that it removes its draft. A second kills.
void catch_stopping_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int received) { stopping_signal = received; };
    action.sa_flags = SA_RESETHAND;
    sigaction(number, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // the write then fails, as on a full disk
}

void run_export(const ReportOptions& options, const ExportOptions& own) try {
  const exports::Request request = request_of(options, own);
  const report::Scope scope = scope_of(options);
  check_output(options);
  check_outside_inputs(options);
  exports::check(request);

  OpenInput input(options.captures, options);
  exports::Outcome outcome;
  catch_stopping_signals();
  input.read([&](Source& source, symbols::Symbolizer& symbolizer, const Progress& progress) {
    const auto report_or_stop = [&](std::string_view stage, double fraction) {
      if (stopping_signal != 0) throw Error("stopped");
      progress(stage, fraction);
    };
    outcome = exports::run(request, {source, symbolizer, scope, report_or_stop});
  });
  warn_if_incomplete(outcome.report);
  for (const std::string& note : outcome.notes) say(note);
  if (outcome.bytes)
    say(fmt::format("wrote {} ({})", options.output.string(),
                    humanize(static_cast<double>(*outcome.bytes), Unit::kBytes)));
} catch (const Error&) {
  if (stopping_signal != 0) std::raise(stopping_signal);
  throw;
}

}  // namespace

void add_export(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  const auto own = std::make_shared<ExportOptions>();
  CLI::App& command = *app.add_subcommand("export", "Write a timeline, a profile or tables for other tools");
  const auto add_choice = [&](const char* name, std::string& value, const char* type, const auto& words,
                              const char* help) {
    one_of(command.add_option(name, value, help)->type_name(type), {words.begin(), words.end()});
  };
  add_captures(command, options->captures);
  add_choice("--format", options->format, "FORMAT", kFormats,
             "A timeline: perfetto or chrome. A profile: pprof or folded. Tables: sqlite or parquet (default: by -o's "
             "extension)");
  command.add_option("-o,--output", options->output, "The file, or - for standard output; for parquet, a folder")
      ->required()
      ->type_name("PATH");
  command
      .add_option("--lead-in", own->lead_in,
                  "For a timeline: how much to read before --from, or all (default: all, unless that is slow)")
      ->type_name("TIME");
  add_choice("--profile", own->profile, "WHAT", kProfiles,
             "For a profile: heap (all that was allocated; default), peak, leaks or cpu");
  add_choice("--space", own->request.space, "SPACE", kSpaceNames,
             "For a profile of memory: host, mapped, device, pinned, managed or tensor");
  command.add_flag("--by-layer", own->request.by_layer, "For a profile: put each stack under its layers");
  command.add_flag("--retained", own->request.retained, "With --profile leaks: also what was merely live at the end");
  add_suppressions(command, options->suppressions);
  command.add_flag("--no-events", own->request.without_events, "For tables: only the report's, without the raw events");
  command.add_flag("--append", own->request.append, "For parquet: add to a folder that holds other machines' exports");
  add_scope_options(command, *options);
  add_peak_options(command, *options);
  command.footer(
      "Examples:\n"
      "  layertrace export run1 -o run1.pftrace --from 2s --to 3s   for ui.perfetto.dev\n"
      "  layertrace export job --format chrome -o ranks/            a file for each rank, like PyTorch's\n"
      "  layertrace export run1 --profile peak -o peak.pprof\n"
      "  layertrace export job --format parquet -o events");
  command.callback([options, own] { run_export(*options, *own); });
}

}  // namespace layertrace::cli
