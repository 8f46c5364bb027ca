#include "analyzer/cli/options.h"
#include "schema/interval.h"

namespace layertrace::cli {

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
  add_symbols(command, options.symbols)->check(CLI::ExistingPath.description(""));
  command.add_option("program", options.command, "The program and its arguments")->required()->type_name("");
  command.positionals_at_end();
  command.footer(
      "The report goes to standard error, and the exit status is the program's.\n\n"
      "Example:\n  layertrace record -o run1 -- python3 serve.py --port 8000");
  command.callback([&options] { run_record(options); });
}

}  // namespace layertrace::cli
