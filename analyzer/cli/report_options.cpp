// The definitions of the commands that read captures, but for export.

#include "analyzer/cli/options.h"
#include "analyzer/render/ranks_view.h"

namespace layertrace::cli {
namespace {

const Words kFormats{"text", "json", "csv", "markdown", "html"};

void add_table_choice(CLI::App& command, Words& tables, const char* help, Words (*names)()) {
  some_of(command.add_option("--table", tables, help), names)
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->delimiter(',');
}

void add_conditions(CLI::App& command, Words& conditions, const char* help) {
  command.add_option("--fail-on", conditions, help)->type_name("CONDITION")->allow_extra_args(false);
}

void add_tree_options(CLI::App& command, ReportOptions& options) {
  command.add_option("--depth", options.depth, "Show only N levels of the tree below its roots")
      ->type_name("N")
      ->check([](const std::string& text) {
        const bool valid = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
        return valid ? "" : "it needs a whole number, not '" + text + "'";
      });
  command.add_flag("--no-fold", options.no_fold, "Show every block of a long tree, even those that are alike");
}

void add_leak_options(CLI::App& command, ReportOptions& options) {
  command.add_flag("--retained", options.retained, "Also list what was merely live at the end");
  add_conditions(
      command, options.fail_on,
      "Exit with 1 if this holds: any, growing, unreachable, unreliable, or a limit such as 'bytes_per_step>4KiB'");
  command.footer("Example:\n  layertrace leaks run1 --suppressions lsan.supp --fail-on growing,'unreachable>1MiB'");
}

void add_report(CLI::App& app, const Subject& subject, int& status) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand(subject.name, subject.description);
  add_captures(command, options->captures);
  add_output_options(command, *options, kFormats);
  add_table_choice(command, options->tables, "Show just this table (see `layertrace tables`); may be repeated",
                   report_table_names);
  command.add_option("--sort", options->sort, "Order rows by this column, largest first")->type_name("COLUMN");
  if (subject.view == render::show_layers) add_tree_options(command, *options);
  if (subject.view == render::show_leaks) add_leak_options(command, *options);
  if (subject.view == render::show_leaks || subject.view == render::show_first_screen)
    add_suppressions(command, options->suppressions);
  add_scope_options(command, *options);
  add_peak_options(command, *options);
  command.callback([&subject, options, &status] { status = run_report(subject, *options); });
}

}  // namespace

void add_reports(CLI::App& app, int& status) {
  static const std::vector<Subject> subjects{
      {"report",
       "A summary on one screen; an HTML page; or every table as JSON, CSV or Markdown",
       render::show_first_screen,
       {}},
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
  for (const Subject& subject : subjects) add_report(app, subject, status);
}

void add_diff(CLI::App& app, int& status) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand("diff", "Compare two runs: steps, layers, kernels, memory and files");
  const auto add_run = [&](const char* name, const char* help) {
    const auto take = [&runs = options->captures](const std::string& path) { runs.emplace_back(path); };
    command.add_option_function<std::string>(name, take, help)->required()->type_name("CAPTURE");
  };
  add_run("base", "The capture or trace to compare with");
  add_run("new", "The one to judge");
  add_conditions(command, options->fail_on,
                 "Exit with 1 if a figure got worse by more than a limit, as in 'step_p50_ns>5%'");
  add_output_options(command, *options, kFormats);
  add_table_choice(command, options->tables, "Show just this table, such as diff_layers; may be repeated",
                   diff_table_names);
  add_scope_options(command, *options);
  command.footer(
      "--fail-on takes any figure that the comparison lists, any_layer, any_kernel, worse and unreliable. "
      "The other options apply to both runs.\n\n"
      "Example:\n  layertrace diff before after --fail-on 'step_p50_ns>5%,any_layer>8%,host_peak_bytes>1MiB'");
  command.callback([options, &status] { status = run_diff(*options); });
}

void add_query(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand("query", "Run SQL over the report's tables and the raw events");
  command.add_option("SQL", options->captures, "Captures or traces, and then the SQL; - reads it from standard input")
      ->required()
      ->type_name("CAPTURE")
      ->option_text("CAPTURE... SQL");
  add_output_options(command, *options, {kFormats.begin(), kFormats.end() - 1});
  add_scope_options(command, *options);
  add_peak_options(command, *options);
  command.footer(
      "`layertrace tables` lists the tables and columns.\n\n"
      "Example:\n  layertrace query run1 'SELECT name, total_ns FROM kernels ORDER BY total_ns DESC LIMIT 5'");
  command.callback([options] { run_query(*options); });
}

void add_pack(CLI::App& app) {
  const auto options = std::make_shared<PackOptions>();
  CLI::App& command =
      *app.add_subcommand("pack", "Make one .ltcap file of a capture, with its symbols, to read elsewhere");
  add_captures(command, options->captures)->description("A capture that layertrace recorded; several make one");
  command.add_option("-o,--output", options->output, "The file to write (default: the capture's name, with .ltcap)")
      ->type_name("PATH");
  add_symbols(command, options->symbols);
  command.footer("Run it where the recorded binaries are, or point --symbols at copies of them.");
  command.callback([options] { run_pack(*options); });
}

void add_tables(CLI::App& app) {
  const auto names = std::make_shared<Words>();
  CLI::App& command = *app.add_subcommand("tables", "List the tables and their columns, with units and meanings");
  some_of(command.add_option("table", *names, "Only these tables"), query_table_names);
  command.callback([names] { run_tables(*names); });
}

}  // namespace layertrace::cli
