// The definitions of the commands that record.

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

/// Options that only the shim acts on. Each is handed to it in its variable.
class ShimOptions {
 public:
  explicit ShimOptions(CLI::App& command) : command_(command) {}

  void begin_group(const char* group) { group_ = group; }

  void flag(const char* name, const char* variable, const char* help) {
    add(with_variable(command_.add_flag(name)->description(help), variable));
  }

  /// The shim ignores a bad value in the variable, and says so.
  CLI::Option* value(const char* name, const char* type, const char* variable, const char* help) {
    return add(with_variable(command_.add_option(name)->description(help)->type_name(type), variable));
  }

  /// A bad value in the variable is refused before the program starts.
  CLI::Option* strict_value(const char* name, const char* type, const char* variable, const char* help) {
    return or_from_variable(value(name, type, variable, help), variable);
  }

  void hand_over(RecordOptions& record) const {
    for (const CLI::Option* option : options_) {
      const bool is_flag = option->get_items_expected_max() == 0;
      if (option->empty() || (is_flag && !option->as<bool>())) continue;
      const std::string value = is_flag ? "1" : option->as<std::string>();
      if (!value.empty()) record.settings.emplace_back(variable_of(option), value);
    }
  }

 private:
  CLI::Option* add(CLI::Option* option) { return options_.emplace_back(option->group(group_)); }

  CLI::App& command_;
  const char* group_ = "";
  std::vector<CLI::Option*> options_;
};

Words subject_names() {
  Words names;
  for (const schema::NamedAmount& subject : schema::kSubjectNames) names.emplace_back(subject.name);
  return names;
}

void add_depth(ShimOptions& shim) {
  shim.begin_group("To record more, or less");
  one_of(shim.value("--engines", "LEVEL", "LAYERTRACE_ENGINES",
                    "What to ask of llama.cpp, PyTorch, ONNX Runtime and BLAS: off, layers (default), or operators, "
                    "which is slower"),
         {"off", "layers", "operators"});
  shim.strict_value("--system-interval", "TIME", "LAYERTRACE_SYSTEM_INTERVAL",
                    "How often to sample RSS, RAM, CPU use and faults, such as 20ms or 1s; or off (default: 100ms)")
      ->check(must_be(schema::parse_interval_ns, "off, or a whole number of ms or s"));
  shim.flag("--leak-check", "LAYERTRACE_LEAK_CHECK", "At exit, find the blocks that no pointer leads to");
  shim.flag("--cpu", "LAYERTRACE_CPU", "Sample the threads' stacks, for hot functions in each layer");
  shim.value("--cpu-rate", "N", "LAYERTRACE_CPU_RATE", "Sample stacks N times in a second of CPU time (default: 199)")
      ->check(CLI::Range(1, 10'000).description(""));
  shim.value("--cupti", "PATH", "LAYERTRACE_CUPTI",
             "NVIDIA's libcupti.so, which gives GPU times, or its folder; or off (default: search for it)")
      ->check((CLI::ExistingPath | CLI::IsMember({"off"})).description(""))
      ->transform([](const std::string& path) {
        return path == "off" || path.empty() ? path : std::filesystem::absolute(path).string();
      });
  shim.flag("--no-nvml", "LAYERTRACE_NO_NVML", "Do not sample the GPU's utilisation, memory and power");
  shim.flag("--cupti-dump", "LAYERTRACE_CUPTI_DUMP", "Also write all that CUPTI says to a text file (slow)");
}

void add_limits(ShimOptions& shim) {
  const CLI::Validator is_time = must_be(schema::parse_time_ns, schema::kTimeAdvice);
  const CLI::Validator is_size = must_be(schema::parse_size, schema::kSizeAdvice);
  const CLI::Validator is_list = must_be(schema::parse_subjects, schema::kSubjectAdvice);
  shim.begin_group("For programs that run long");
  shim.strict_value("--delay", "TIME", "LAYERTRACE_DELAY", "Begin to record this long after the start, such as 30s")
      ->check(is_time);
  shim.strict_value("--duration", "TIME", "LAYERTRACE_DURATION",
                    "Pause after recording for this long; the program runs on")
      ->check(is_time);
  shim.flag("--paused", "LAYERTRACE_PAUSED", "Record nothing until `layertrace start`");
  some_of(
      shim.strict_value("--only", "LIST", "LAYERTRACE_ONLY", "Record just these of heap,mappings,files,layers,cuda"),
      subject_names)
      ->check(is_list);
  some_of(shim.strict_value("--skip", "LIST", "LAYERTRACE_SKIP", "Leave out these of heap,mappings,files,layers,cuda"),
          subject_names)
      ->check(is_list);
  shim.strict_value("--heap-sample", "SIZE", "LAYERTRACE_HEAP_SAMPLE",
                    "Record about one heap block in so many bytes, such as 64KB; ignored with --leak-check")
      ->check(must_be(schema::parse_heap_sample, schema::kHeapSampleAdvice));
  shim.strict_value("--programs", "LIST", "LAYERTRACE_PROGRAMS",
                    "Record the calls of just these programs, such as 'python*,nginx'");
  shim.strict_value("--max-size", "SIZE", "LAYERTRACE_MAX_SIZE",
                    "Stop recording when the capture reaches this size, such as 2GB")
      ->check(is_size);
  shim.strict_value("--keep-last", "SIZE", "LAYERTRACE_KEEP_LAST",
                    "Keep only so much of each process's latest events, such as 64MB")
      ->check(is_size);
  one_of(shim.strict_value(
             "--slow-output", "WAY", "LAYERTRACE_SLOW_OUTPUT",
             "When the output cannot keep up: pause the recording (default), or wait and hold the program up"),
         {"pause", "wait"});
}

void add_record(CLI::App& app) {
  const auto options = std::make_shared<RecordOptions>();
  CLI::App& command = *app.add_subcommand("record", "Run a program, record it and its children, and print a summary");
  or_from_variable(
      command.add_option("-o,--output", options->output, "The capture's directory (default: ./layertrace-PROGRAM-PID)"),
      "LAYERTRACE_OUTPUT")
      ->type_name("DIR");
  or_from_variable(
      command.add_flag("--append", options->append, "Add to a capture that is already there, as ranks of one job do"),
      "LAYERTRACE_APPEND");
  or_from_variable(command.add_flag("-q,--quiet", options->quiet, "Do not print the summary"), "LAYERTRACE_QUIET");
  add_symbols(command, options->symbols)->check(CLI::ExistingPath.description(""));
  ShimOptions shim(command);
  add_depth(shim);
  add_limits(shim);
  command.add_option("program", options->command, "The program, and then its own arguments")
      ->required()
      ->type_name("PROGRAM");
  command.positionals_at_end();
  command.footer(
      "The summary goes to standard error, and the exit status is the program's. The capture gets the program's "
      "symbols, so it can be read on another machine. Each option has a variable, for use with LD_PRELOAD.\n\n"
      "Example:\n  layertrace record -o run1 -- python3 serve.py --port 8000");
  command.callback([options, shim] {
    shim.hand_over(*options);
    run_record(*options);
  });
}

void add_switch(CLI::App& app, const char* name, const char* description, std::optional<bool> on) {
  const auto options = std::make_shared<SwitchOptions>();
  CLI::App& command = *app.add_subcommand(name, description);
  command.add_option("capture", options->capture, "The directory that the program records to")
      ->required()
      ->type_name("DIR");
  command.add_option("--process", options->pid, "Only the process with this pid")->type_name("PID");
  if (on == true) {
    command
        .add_option("--duration", options->duration,
                    "Pause again after this long (default: LAYERTRACE_DURATION of the program)")
        ->type_name("TIME")
        ->check(must_be(schema::parse_time_ns, schema::kTimeAdvice));
  }
  command.footer(
      "The program must have been started by `layertrace record` or with the shim. It gets no signal.\n\nExample:\n  "
      "layertrace record --paused -o run1 -- ./server &\n"
      "  layertrace start run1 --duration 30s");
  command.callback([options, on] { run_switch(*options, on); });
}

}  // namespace

void add_recording(CLI::App& app) {
  add_record(app);
  add_switch(app, "start", "Start or resume the recording of a running program", true);
  add_switch(app, "stop", "Pause the recording of a running program", false);
  add_switch(app, "status", "Say which running processes are being recorded", std::nullopt);
}

}  // namespace layertrace::cli
