#include "analyzer/cli/options.h"

namespace layertrace::cli {

CLI::Option* add_captures(CLI::App& command, Paths& captures) {
  return command
      .add_option("capture", captures,
                  "A capture's directory or .ltcap file, a PyTorch (Kineto) trace or an Nsight Systems export; "
                  "several make one")
      ->required()
      ->type_name("CAPTURE");
}

CLI::Option* add_symbols(CLI::App& command, Paths& symbols) {
  return or_from_variable(
      command.add_option("--symbols", symbols, "Also look for binaries and debug files here; may be repeated")
          ->type_name("DIR")
          ->allow_extra_args(false)
          ->delimiter(':'),
      "LAYERTRACE_SYMBOLS");
}

void add_suppressions(CLI::App& command, Paths& suppressions) {
  command.add_option("--suppressions", suppressions, "Leave out the leaks that this LeakSanitizer file names")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

void add_output_options(CLI::App& command, ReportOptions& options, const Words& formats) {
  const std::string help = fmt::format("{} or {} (default: by -o's extension, or text)",
                                       fmt::join(formats.begin(), formats.end() - 1, ", "), formats.back());
  one_of(command.add_option("--format", options.format, help)->type_name("FORMAT"), formats);
  command.add_option("-o,--output", options.output, "Write to a file instead of standard output")->type_name("PATH");
  command.add_option("--top", options.top, "At most N rows of each table (JSON and CSV otherwise hold all)")
      ->type_name("N")
      ->check([](const std::string& text) {
        const bool valid = text.find_first_not_of("0123456789") == std::string::npos &&
                           text.find_first_not_of('0') != std::string::npos;
        return valid ? "" : "it needs a whole number above zero, not '" + text + "'";
      });
}

void add_scope_options(CLI::App& command, ReportOptions& options) {
  add_symbols(command, options.symbols);
  const char* group = "To look at a part";
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->group(group);
  };
  add("--from", options.from, "TIME", "Begin this long after the capture began, such as 1.5s or 200ms");
  add("--to", options.to, "TIME", "End this long after the capture began");
  add("--process", options.process, "P", "Only these processes: a pid, a program's name, rank:N or host:NAME");
  group = "To correct inferred steps and layers";
  add("--names", options.names, "FILE", "Name the layers, with lines such as 'stack.0 = encoder'");
  CLI::Option* step_at =
      add("--step-at", options.step_at, "TEXT", "Begin a step at each kernel that has this in its name");
  command
      .add_flag("--no-inference", options.no_inference, "Infer nothing: show only the steps and layers that are marked")
      ->group(group)
      ->excludes(step_at);
}

void add_peak_options(CLI::App& command, ReportOptions& options) {
  const auto add = [&](const char* name, std::string& value, const char* help) {
    command.add_option(name, value, help)->type_name("RATE")->group("The hardware's peaks, for the roofline");
  };
  add("--peak-flops", options.peak_flops, "The GPU's arithmetic, such as 989TFLOP/s (default: its nominal peak)");
  add("--peak-bandwidth", options.peak_bandwidth, "The speed of the GPU's memory, such as 3.35TB/s");
  add("--cpu-peak-flops", options.cpu_peak_flops,
      "The arithmetic of the cores that the program used, such as 900GFLOP/s");
  add("--cpu-peak-bandwidth", options.cpu_peak_bandwidth, "The speed of the host's memory, such as 80GB/s");
}

}  // namespace layertrace::cli
