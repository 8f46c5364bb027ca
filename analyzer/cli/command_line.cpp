#include "analyzer/cli/command_line.h"

#include "analyzer/cli/options.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/render/fields.h"
#include "schema/chunk.h"

namespace layertrace::cli {
namespace {

constexpr const char* kIntroduction =
    "Tells which layer of an inference program is slow, what leaks, and how fast its files are read.";
constexpr const char* kExamples = R"(Examples:
  layertrace record -- ./inference model.gguf   record a run, and print a summary
  LD_PRELOAD=$(layertrace shim) ./inference     record with the shim alone
  layertrace report layertrace-inference-1234   report on a capture, on any machine
  layertrace diff before after                  say what changed between two runs
  layertrace doctor ./inference                 say what would be recorded here, and what not

A capture is what a recording leaves. The shim is the library that records it.
`layertrace COMMAND --help` gives a command's options.)";

void define(CLI::App& app, int& status) {
  app.formatter_fn([](const CLI::App* command, const std::string& /*name*/, CLI::AppFormatMode /*mode*/) {
    return help_text(outline_of(*command));
  });
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "layertrace " LAYERTRACE_VERSION, "Print the version");
  app.require_subcommand(0, 1);
  app.group("To record");  // commands inherit it
  add_recording(app);
  app.group("To read a capture");
  add_reports(app, status);
  add_diff(app, status);
  add_query(app);
  add_export(app);
  add_pack(app);
  add_tables(app);
  app.group("To set up");
  add_doctor(app);
  add_setup(app);
  app.footer(kExamples);  // last, or the commands would inherit it
  for (CLI::App* command : app.get_subcommands({})) read_variables_when_chosen(*command);
}

int parse_and_run(int argc, char** argv) {
  int status = 0;
  CLI::App app(kIntroduction, "layertrace");
  define(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    std::cout << version.what() << '\n' << std::flush;
    // Scripts take the whole of standard output for the version.
    std::cerr << fmt::format("Writes capture format {}, and reads it and every earlier one. JSON schema_version {}.\n",
                             schema::kFormatVersion, render::kSchemaVersion);
    return 0;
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
