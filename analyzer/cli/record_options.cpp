#include <fmt/format.h>

#include "analyzer/cli/options.h"
#include "schema/interval.h"
#include "schema/settings.h"

namespace layertrace::cli {
namespace {

CLI::Validator must_be(std::optional<std::uint64_t> (*parse)(std::string_view), std::string_view advice) {
  return {
      [=](const std::string& text) { return parse(text) ? "" : fmt::format("it needs {}, not '{}'", advice, text); },
      ""};
}

void add_limits(CLI::App& command, RecordOptions& options) {
  constexpr const char* kGroup = "For programs that run long";
  const auto add = [&](const char* name, std::string& value, const char* type, const char* variable, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->envname(variable)->group(kGroup);
  };
  const CLI::Validator is_time = must_be(schema::parse_time_ns, schema::kTimeAdvice);
  const CLI::Validator is_size = must_be(schema::parse_size, schema::kSizeAdvice);
  const CLI::Validator is_list = must_be(schema::parse_subjects, schema::kSubjectAdvice);
  add("--delay", options.delay, "TIME", "LAYERTRACE_DELAY", "Begin to record this long after the start")
      ->check(is_time);
  add("--duration", options.duration, "TIME", "LAYERTRACE_DURATION",
      "Pause after recording for this long; the program runs on")
      ->check(is_time);
  command.add_flag("--paused", options.paused, "Record nothing until `layertrace start`")->group(kGroup);
  add("--only", options.only, "LIST", "LAYERTRACE_ONLY", "Record just these of heap,mappings,files,layers,cuda")
      ->check(is_list);
  add("--skip", options.skip, "LIST", "LAYERTRACE_SKIP", "Record all but these")->check(is_list);
  add("--heap-sample", options.heap_sample, "SIZE", "LAYERTRACE_HEAP_SAMPLE",
      "Record about one heap block in so many bytes, such as 64KB; not with --leak-check")
      ->check(must_be(schema::parse_heap_sample, schema::kHeapSampleAdvice));
  add("--programs", options.programs, "LIST", "LAYERTRACE_PROGRAMS",
      "Record the calls of just these programs, such as python*,nginx");
  add("--max-size", options.max_size, "SIZE", "LAYERTRACE_MAX_SIZE",
      "Stop when the capture reaches this size, such as 2GB")
      ->check(is_size);
  add("--keep-last", options.keep_last, "SIZE", "LAYERTRACE_KEEP_LAST",
      "Keep only so much of each process's latest events")
      ->check(is_size);
  add("--slow-output", options.slow_output, "WAY", "LAYERTRACE_SLOW_OUTPUT",
      "If writing holds the program up (default: pause)")
      ->check(CLI::IsMember({"pause", "wait"}));
}

void add_switch(CLI::App& app, const char* name, const char* description, std::optional<bool> on) {
  const auto options = std::make_shared<SwitchOptions>();
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_option("capture", options->capture, "The directory that it records to")->required()->type_name("DIR");
  command.add_option("--process", options->pid, "Only the process with this pid")->type_name("PID");
  if (on == true) {
    command
        .add_option("--duration", options->duration,
                    "Pause again after this long (default: LAYERTRACE_DURATION of the program)")
        ->type_name("TIME")
        ->check(must_be(schema::parse_time_ns, schema::kTimeAdvice));
  }
  command.footer(
      "The program gets no signal.\n\nExample:\n  layertrace record --paused -o run1 -- ./server &\n"
      "  layertrace start run1 --duration 30s");
  command.callback([options, on] { run_switch(*options, on); });
}

}  // namespace

void add_record(CLI::App& app, RecordOptions& options) {
  CLI::App& command =
      *app.add_subcommand("record", "Run a program under the shim, embed its symbols and print the first screen");
  command.add_option("-o,--output", options.output, "The capture's directory (default: ./layertrace-PROGRAM-PID)")
      ->type_name("DIR")
      ->envname("LAYERTRACE_OUTPUT");
  command.add_flag("--append", options.append, "Add to a capture that is already there, as ranks of one job do")
      ->envname("LAYERTRACE_APPEND");
  command.add_flag("-q,--quiet", options.quiet, "Do not print the first screen")->envname("LAYERTRACE_QUIET");
  command
      .add_option("--engines", options.engines,
                  "What to ask of llama.cpp, PyTorch, ONNX Runtime and BLAS (default: layers)")
      ->check(CLI::IsMember({"off", "layers", "operators"}));
  command
      .add_option("--system-interval", options.system_interval,
                  "How often to sample RSS, RAM, CPU use and faults, such as 20ms or 1s; or off (default: 100ms)")
      ->type_name("TIME")
      ->envname("LAYERTRACE_SYSTEM_INTERVAL")
      ->check([](const std::string& text) {
        return schema::parse_interval_ns(text) ? "" : "it needs off, or a whole number of ms or s, not '" + text + "'";
      });
  command.add_flag("--leak-check", options.leak_check, "At exit, find the blocks that no pointer leads to");
  command.add_flag("--cpu", options.cpu, "Sample the threads' stacks, for hot functions in each layer");
  command
      .add_option("--cpu-rate", options.cpu_rate, "The same, this many times in a second of CPU time (default: 199)")
      ->type_name("N")
      ->check(CLI::Range(1, 10'000).description(""));
  command.add_option("--cupti", options.cupti, "The libcupti.so for GPU times, its folder, or off (default: search)")
      ->type_name("PATH")
      ->check((CLI::ExistingPath | CLI::IsMember({"off"})).description(""));
  command.add_flag("--no-nvml", options.no_nvml, "Do not sample the GPU's utilisation, memory and power");
  command.add_flag("--cupti-dump", options.cupti_dump, "Also write all that CUPTI says to a text file (slow)");
  add_limits(command, options);
  add_symbols(command, options.symbols)->check(CLI::ExistingPath.description(""));
  command.add_option("program", options.command, "The program and its arguments")->required()->type_name("");
  command.positionals_at_end();
  command.footer(
      "The report goes to standard error, and the exit status is the program's.\n\n"
      "Example:\n  layertrace record -o run1 -- python3 serve.py --port 8000");
  command.callback([&options] { run_record(options); });

  add_switch(app, "start", "Start or resume the recording of a running program", true);
  add_switch(app, "stop", "Pause the recording of a running program", false);
  add_switch(app, "status", "Say which running processes are being recorded", std::nullopt);
}

}  // namespace layertrace::cli
