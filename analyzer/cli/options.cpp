#include "analyzer/cli/options.h"

namespace layertrace::cli {

void add_captures(CLI::App& command, Paths& captures) {
  command.add_option("capture", captures, "Captures, Kineto traces or Nsight Systems exports; several make one")
      ->required()
      ->type_name("PATH");
}

CLI::Option* add_symbols(CLI::App& command, Paths& symbols) {
  return command.add_option("--symbols", symbols, "Also look for binaries and debug files here; may be repeated")
      ->type_name("DIR")
      ->allow_extra_args(false)
      ->delimiter(':')
      ->envname("LAYERTRACE_SYMBOLS");
}

void add_output_options(CLI::App& command, ReportOptions& options) {
  const CLI::Validator is_count(
      [](const std::string& text) {
        const bool valid = text.find_first_not_of("0123456789") == std::string::npos &&
                           text.find_first_not_of('0') != std::string::npos;
        return valid ? "" : "it needs a whole number above zero, not '" + text + "'";
      },
      "");
  command
      .add_option("--format", options.format, "text, json, csv, markdown or html (default: by -o's extension, or text)")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"text", "json", "csv", "markdown", "html"}).description(""));
  command.add_option("-o,--output", options.output, "Write to a file instead of standard output")->type_name("PATH");
  command.add_option("--top", options.top, "At most N rows of each table (JSON and CSV otherwise hold all)")
      ->type_name("N")
      ->check(is_count);
}

void add_scope_options(CLI::App& command, ReportOptions& options) {
  command.add_option("--from", options.from, "Leave out what came before this time, such as 1.5s or 200ms")
      ->type_name("TIME");
  command.add_option("--to", options.to, "Leave out what came after this time")->type_name("TIME");
  command.add_option("--process", options.process, "Only this pid, or the programs of this name")->type_name("P");
  command.add_option("--names", options.names, "A file of lines such as 'stack.0 = encoder', to name the layers")
      ->type_name("FILE");
  CLI::Option* step_at =
      command.add_option("--step-at", options.step_at, "Begin a step at each kernel that has this in its name")
          ->type_name("TEXT");
  command.add_flag("--no-inference", options.no_inference, "Show only the steps and layers that ranges mark")
      ->excludes(step_at);
  add_symbols(command, options.symbols);
}

void add_peak_options(CLI::App& command, ReportOptions& options) {
  command
      .add_option("--peak-flops", options.peak_flops, "The GPU's peak, such as 989TFLOP/s (default: its nominal one)")
      ->type_name("RATE");
  command.add_option("--peak-bandwidth", options.peak_bandwidth, "The peak of the GPU's memory, such as 3.35TB/s")
      ->type_name("RATE");
  command.add_option("--cpu-peak-flops", options.cpu_peak_flops, "The peak of the cores that the program used")
      ->type_name("RATE");
  command.add_option("--cpu-peak-bandwidth", options.cpu_peak_bandwidth, "The peak of the host's memory")
      ->type_name("RATE");
}

}  // namespace layertrace::cli
