#include <fmt/format.h>

#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/diff/diff_tables.h"
#include "analyzer/diff/gate.h"
#include "analyzer/html/html.h"
#include "analyzer/model/error.h"
#include "analyzer/render/kernel_name.h"

namespace layertrace::cli {
namespace {

diff::Run read_run(OpenInput& input, const std::filesystem::path& path, const report::Scope& scope) {
  report::StepSampler sampler;
  Tables tables;
  try {
    input.read([&](Source& source, symbols::Symbolizer& symbolizer, const Progress& progress) {
      tables = report::build_report(source, symbolizer, scope, progress, sampler.guest());
    });
    return {path.string(), std::move(tables), sampler.take()};
  } catch (const Error& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
}

/// Checks the options against a comparison of nothing, so that a mistake shows before the captures are read.
diff::Gate checked_gate(const ReportOptions& options) {
  const diff::Run nothing{"", report::describe_tables()};
  const diff::Comparison comparison(nothing, nothing);
  select(diff::make_tables(comparison, {}), options.tables);
  return {options.fail_on, comparison.figures};
}

}  // namespace

std::vector<std::string> diff_table_names() {
  const diff::Run nothing{"", report::describe_tables()};
  return names_of(diff::make_tables(diff::Comparison(nothing, nothing), {}));
}

int run_diff(const ReportOptions& options) {
  const bool is_view = format_of(options) == "text" && options.tables.empty();
  const report::Scope scope = scope_of(options);
  const diff::Gate gate = checked_gate(options);
  check_output(options);

  OpenInput base_input({options.captures.front()}, options);
  OpenInput new_input({options.captures.back()}, options);
  const diff::Run base = read_run(base_input, options.captures.front(), scope);
  const diff::Run now = read_run(new_input, options.captures.back(), scope);
  const diff::Comparison comparison(base, now);
  const diff::Conclusions conclusions = diff::conclude(comparison, render::short_kernel_name);
  const Tables tables = diff::make_tables(comparison, conclusions);

  for (const diff::Caveat& caveat : comparison.caveats) {
    if (caveat.severity == "error" && (!is_view || goes_to_file(options) || !options.fail_on.empty()))
      say(fmt::format("the {} run is incomplete: {}", caveat.run, caveat.message));
  }
  write_output(options, [&](std::ostream& out, render::Page& page) {
    if (format_of(options) == "html" && options.tables.empty()) return html::write_diff(out, tables, options.top);
    if (!is_view) return write_tables(out, page, select(tables, options.tables), options);
    render::show_diff(page, tables, {options.top});
  });

  const diff::Gate::Outcome outcome = gate.check(comparison, conclusions, render::short_kernel_name);
  return conclude_gate(outcome.messages, outcome.held, outcome.undecided);
}

}  // namespace layertrace::cli
