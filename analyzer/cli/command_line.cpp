#include "analyzer/cli/command_line.h"

#include "analyzer/cli/export_command.h"
#include "analyzer/cli/options.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/render/ranks_view.h"

namespace layertrace::cli {
namespace {

constexpr const char* kIntroduction =
    "Tells which layer of an inference program is slow, what leaks, and how fast its files are read.";
constexpr const char* kExamples = R"(Examples:
  layertrace record -- ./inference model.gguf     record a run, and print the first screen
  LD_PRELOAD=libtrace.so ./inference              record with the shim alone
  layertrace report layertrace-inference-1234     report on a capture, on any machine
  layertrace diff before after                    say what changed between two runs

`layertrace COMMAND --help` gives a command's options.)";

void add_leak_options(CLI::App& command, ReportOptions& options) {
  command.add_flag("--retained", options.retained, "Also list what was merely live at the end");
  command
      .add_option("--fail-on", options.fail_on,
                  "Exit with 1 on any, growing, unreachable or unreliable, or a limit such as 'bytes_per_step>4KiB'")
      ->type_name("CONDITION")
      ->allow_extra_args(false);
  command.footer("Example:\n  layertrace leaks run1 --suppressions lsan.supp --fail-on growing,'unreachable>1MiB'");
}

void add_report(CLI::App& app, const Subject& subject, ReportOptions& options, int& status) {
  const CLI::Validator is_whole(
      [](const std::string& text) {
        const bool valid = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
        return valid ? "" : "it needs a whole number, not '" + text + "'";
      },
      "");
  CLI::App& command = *app.add_subcommand(subject.name, subject.description);
  add_captures(command, options.captures);
  add_output_options(command, options);
  command.add_option("--table", options.tables, "Show just this table (see `layertrace tables`); may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->delimiter(',');
  command.add_option("--sort", options.sort, "Order rows by this column, largest first")->type_name("COLUMN");
  if (subject.view == render::show_layers) {
    command.add_option("--depth", options.depth, "Only the layers with at most N above them")
        ->type_name("N")
        ->check(is_whole);
    command.add_flag("--no-fold", options.no_fold, "Open every block of a long tree");
  }
  if (subject.view == render::show_leaks) add_leak_options(command, options);
  if (subject.view == render::show_leaks || subject.view == render::show_first_screen) {
    command
        .add_option("--suppressions", options.suppressions, "Leave out the leaks that this LeakSanitizer file names")
        ->type_name("FILE")
        ->allow_extra_args(false);
  }
  add_scope_options(command, options);
  add_peak_options(command, options);
  command.callback([&subject, &options, &status] { status = run_report(subject, options); });
}

void add_diff(CLI::App& app, ReportOptions& options, int& status) {
  CLI::App& command = *app.add_subcommand("diff", "Compare two runs: steps, layers, kernels, memory and files");
  const auto add_run = [&options](const std::string& path) { options.captures.emplace_back(path); };
  command.add_option_function<std::string>("base", add_run, "The capture or trace to compare with")
      ->required()
      ->type_name("PATH");
  command.add_option_function<std::string>("new", add_run, "The one to judge")->required()->type_name("PATH");
  command
      .add_option("--fail-on", options.fail_on, "Exit with 1 if a figure got worse by more than this: 'step_p50_ns>5%'")
      ->type_name("CONDITION")
      ->allow_extra_args(false);
  add_output_options(command, options);
  command.add_option("--table", options.tables, "Show just this table, such as diff_layers; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->delimiter(',');
  add_scope_options(command, options);
  command.footer(
      "--fail-on takes any figure that the comparison lists, any_layer, any_kernel, worse and unreliable.\n"
      "The other options apply to both runs.\n\n"
      "Example:\n  layertrace diff before after --fail-on 'step_p50_ns>5%,any_layer>8%,host_peak_bytes>1MiB'");
  command.callback([&options, &status] { status = run_diff(options); });
}

void add_query(CLI::App& app, ReportOptions& options) {
  CLI::App& command = *app.add_subcommand("query", "Run SQL over the report's tables and the raw events");
  command
      .add_option("arguments", options.captures, "Captures or traces, and then the SQL; - reads it from standard input")
      ->required()
      ->type_name("");
  add_output_options(command, options);
  add_scope_options(command, options);
  add_peak_options(command, options);
  command.footer(
      "`layertrace tables` lists the tables and columns.\n\n"
      "Example:\n  layertrace query run1 'SELECT name, SUM(total_ns) AS gpu_ns FROM kernels GROUP BY name ORDER BY 2 "
      "DESC'");
  command.callback([&options] { run_query(options); });
}

void add_pack(CLI::App& app, PackOptions& options) {
  CLI::App& command =
      *app.add_subcommand("pack", "Make one .ltcap file of a capture, with its symbols, to read elsewhere");
  add_captures(command, options.captures);
  command.add_option("-o,--output", options.output, "The file to write (default: the capture's name, with .ltcap)")
      ->type_name("PATH");
  add_symbols(command, options.symbols);
  command.footer("Run it where the recorded binaries are, or point --symbols at copies of them.");
  command.callback([&options] { run_pack(options); });
}

int parse_and_run(int argc, char** argv) {
  const std::vector<Subject> subjects{
      {"report", "The first screen, or every table as JSON, CSV or Markdown", render::show_first_screen, {}},
      {"findings", "What to mend first, with evidence and advice", render::show_all_findings, {"findings"}},
      {"layers",
       "The tree of layers, with times, shapes, parameters and FLOPs",
       render::show_layers,
       {"layers", "steps", "marks"}},
      {"steps",
       "Where each step's time goes, and the latency of requests",
       render::show_steps,
       {"step_times", "step_parts", "step_verdicts", "requests", "request_groups"}},
      {"leaks",
       "Memory that keeps growing or is lost, by stack",
       render::show_leaks,
       {"leaks", "rises", "leak_checks", "suppressions", "memory"}},
      {"io", "Speed, page cache and pattern of reads for each file and device", render::show_files, {"files"}},
      {"memory",
       "The peak and what held it, large and short-lived blocks, pools, and RSS",
       render::show_memory,
       {"memory", "memory_peak", "memory_peak_modules", "largest_allocations", "memory_churn", "step_memory",
        "memory_timeline", "memory_pools", "resident_memory", "system", "system_samples"}},
      {"startup", "Where the time went before the first step", render::show_startup, {"startup"}},
      {"cpu",
       "Hot functions and paths, overall and for each layer (record with --cpu)",
       render::show_cpu,
       {"cpu_functions", "cpu_layers", "cpu_layer_functions", "cpu_paths", "cpu_sampling"}},
      {"kernels",
       "GPUs, kernels, copies, and calls of CUDA and its libraries",
       render::show_kernels,
       {"kernels", "api_calls", "copies", "devices", "device_time"}},
      {"operators",
       "Operators by time, and how near each comes to the roofline",
       render::show_operators,
       {"operators"}},
      {"collectives",
       "Communication between ranks: bandwidth, overlap and the straggler",
       render::show_collectives,
       {"collective_calls", "collective_types", "collectives", "ranks"}},
      {"ranks",
       "The ranks of a job side by side, and their hosts' clocks",
       render::show_ranks,
       {"rank_totals", "rank_layers", "hosts"}},
  };
  RecordOptions record;
  ReportOptions report;
  PackOptions pack;
  std::vector<std::string> table_names;
  int status = 0;

  CLI::App app(kIntroduction, "layertrace");
  app.set_version_flag("--version", "layertrace " LAYERTRACE_VERSION);
  app.require_subcommand(0, 1);
  add_record(app, record);
  for (const Subject& subject : subjects) add_report(app, subject, report, status);
  add_diff(app, report, status);
  add_query(app, report);
  add_export(app, report);
  add_pack(app, pack);
  CLI::App& tables = *app.add_subcommand("tables", "List the tables and their columns, with units and meanings");
  tables.add_option("table", table_names, "Only these")->type_name("NAME");
  tables.callback([&] { run_tables(table_names); });
  app.footer(kExamples);  // last, or the commands would inherit it

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    say(chosen.empty() ? std::string("there is no command or option '") + argv[1] + "'" : error.what());
    say("see `layertrace " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help`");
    return kBadInput;
  }
  if (!app.get_subcommands().empty()) return status;
  std::cerr << app.help();
  return kBadInput;
}

}  // namespace

int run(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  try {
    return parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    say("out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return kBadInput;
}

}  // namespace layertrace::cli
