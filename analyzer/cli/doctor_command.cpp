#include "analyzer/cli/input.h"
#include "analyzer/cli/options.h"
#include "analyzer/cli/output.h"
#include "analyzer/cli/wrap.h"
#include "analyzer/doctor/doctor.h"
#include "analyzer/model/error.h"
#include "analyzer/render/printable.h"

namespace layertrace::cli {
namespace {

struct DoctorOptions {
  doctor::Request request;
  std::vector<std::string> command;
  std::string format = "text";
  std::string timeout = "60s";
};

render::Style style_of(std::string_view verdict) {
  if (verdict == "problem") return render::Style::kError;
  return verdict == "warning" ? render::Style::kWarning : render::Style::kPlain;
}

void show_with_label(render::Page& page, std::string_view label, std::string_view text, render::Style style) {
  constexpr std::size_t kLabelWidth = 9;
  constexpr std::size_t kIndent = 2;
  for (const std::string& line : wrap(render::printable(text), page.width() - kIndent - kLabelWidth)) {
    if (label.empty()) {
      page.paragraph(line, style, kIndent + kLabelWidth);
    } else {
      page.paragraph(fmt::format("{:{}}{}", std::exchange(label, ""), kLabelWidth, line), style, kIndent);
    }
  }
}

void show_checks(render::Page& page, const Table& checks) {
  std::string subject;
  for (const Table::Row& row : checks.all()) {
    if (row["subject"].text() != subject) {
      subject = row["subject"].text();
      page.heading(subject == "gpu" ? "GPU" : static_cast<char>(std::toupper(subject[0])) + subject.substr(1));
    }
    const render::Style style = style_of(row["verdict"].text());
    show_with_label(page, row["verdict"].text(), row["message"].text(), style);
    if (!row["remedy"].is_null()) show_with_label(page, "->", row["remedy"].text(), render::Style::kPlain);
  }
  const auto count = [&](const char* verdict, const char* noun) {
    return counted(static_cast<double>(checks.where("verdict", verdict).size()), noun);
  };
  page.heading(fmt::format("{}, {}, and {} that could not be made.", count("problem", "problem"),
                           count("warning", "warning"), count("unknown", "check")));
}

void run_doctor(DoctorOptions options) {
  if (!options.command.empty()) options.request.program = options.command.front();
  options.request.patience = std::chrono::nanoseconds(parse_time("--timeout", options.timeout));
  if (options.request.patience.count() == 0) throw Error("--timeout needs a time above zero");
  const Table checks = doctor::examine(options.request);
  const ReportOptions output{.format = options.format};
  write_output(output, [&](std::ostream& out, render::Page& page) {
    if (options.format == "text") return show_checks(page, checks);
    write_tables(out, page, std::array{&checks}, output);
  });
}

}  // namespace

void add_doctor(CLI::App& app) {
  const auto options = std::make_shared<DoctorOptions>();
  doctor::Request& request = options->request;
  CLI::App& command = *app.add_subcommand("doctor", "Say what will and will not be recorded here, and how to mend it");
  command
      .add_option("program", options->command,
                  "Also examine this program. It is not run, and its arguments are ignored")
      ->type_name("PROGRAM");
  command.positionals_at_end();
  or_from_variable(command.add_option("-o,--output", request.output,
                                      "The directory that you would record to (default: the current one)"),
                   "LAYERTRACE_OUTPUT")
      ->type_name("DIR");
  or_from_variable(
      command.add_option("--cupti", request.cupti, "Try this libcupti.so, or its folder (default: search for it)"),
      "LAYERTRACE_CUPTI")
      ->type_name("PATH");
  command.add_option("--timeout", options->timeout, "How long to wait for the GPU's driver (default: 60s)")
      ->type_name("TIME");
  one_of(command.add_option("--format", options->format, "text (default), json, csv or markdown")->type_name("FORMAT"),
         {"text", "json", "csv", "markdown"});
  command.footer(
      "It records a small program of its own. On a GPU, that launches one empty kernel. The exit status is 0 whatever "
      "it finds.\n\nExample:\n  layertrace doctor -o /scratch/run1 ./inference model.gguf");
  command.callback([options] { run_doctor(*options); });
}

}  // namespace layertrace::cli
