#include "analyzer/cli/output.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <map>

#include "analyzer/capture/capture.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/html/html.h"
#include "analyzer/model/error.h"

namespace layertrace::cli {

namespace fs = std::filesystem;

std::string format_of(const ReportOptions& options) {
  if (!options.format.empty()) return options.format;
  const std::map<fs::path, std::string> by_extension{
      {".json", "json"}, {".csv", "csv"}, {".md", "markdown"}, {".html", "html"}, {".htm", "html"}};
  const auto found = by_extension.find(options.output.extension());
  return found == by_extension.end() ? "text" : found->second;
}

bool goes_to_file(const ReportOptions& options) { return !options.output.empty() && options.output != "-"; }

void check_output(const ReportOptions& options) {
  if (format_of(options) == "html" && !goes_to_file(options) && isatty(STDOUT_FILENO) != 0)
    throw Error("an HTML report is for a browser; name its file, as in -o report.html");
  const fs::path extension = options.output.extension();
  bool is_capture = extension == ".ltcap" || extension == schema::kStreamSuffix || extension == schema::kSpoolSuffix ||
                    extension == schema::kSymbolsSuffix;
  for (const fs::path& capture : options.captures) {
    std::error_code error;
    is_capture = is_capture || fs::equivalent(capture, options.output, error);
  }
  if (is_capture)
    throw Error("-o {} names a capture, not a report; `layertrace pack` writes captures", options.output.string());
}

std::vector<std::string> names_of(const Tables& tables) {
  std::vector<std::string> names;
  for (const Table& table : tables) names.emplace_back(table.name);
  return names;
}

std::vector<const Table*> select(const Tables& tables, const std::vector<std::string>& names) {
  const std::vector<std::string> known = names_of(tables);
  std::vector<const Table*> chosen;
  for (const std::string& name : names.empty() ? known : names) {
    if (std::ranges::find(known, name) == known.end())
      throw Error("there is no table '{}'; there are {}", name, fmt::join(known, ", "));
    if (const Table* table = &table_named(tables, name); std::ranges::find(chosen, table) == chosen.end())
      chosen.push_back(table);
  }
  return chosen;
}

void warn_if_incomplete(const Tables& tables) {
  for (const Table::Row& row : table_named(tables, "diagnostics").where("severity", "error"))
    say(fmt::format("incomplete: {}", row["message"].text()));
}

int conclude_gate(const std::vector<std::string>& messages, bool held, bool undecided) {
  for (const std::string& message : messages) say(message);
  if (held) return kConditionHeld;
  return undecided ? kBadInput : 0;
}

void write_output(const ReportOptions& options, const std::function<void(std::ostream&, render::Page&)>& write) {
  const bool to_file = goes_to_file(options);
  std::ofstream file;
  if (to_file) file.open(options.output);
  std::ostream& out = to_file ? file : std::cout;
  if (!out) throw Error("cannot write {}: {}", options.output.string(), describe_errno(errno));
  render::Page page(out, to_file ? render::Terminal{} : describe_terminal(STDOUT_FILENO));
  write(out, page);
  if (!out.flush())
    throw Error("cannot write {}: {}", to_file ? options.output.string() : "to standard output", describe_errno(errno));
}

void write_tables(std::ostream& out, render::Page& page, render::Selection tables, const ReportOptions& options) {
  const std::string format = format_of(options);
  if (format == "text") {
    render::show_tables(page, tables, options.top.value_or(kReadableRows));
  } else if (format == "html") {
    html::write_tables(out, tables, {"tables", options.sort, options.top});
  } else if (format == "markdown") {
    render::write_markdown(out, tables, options.top.value_or(kReadableRows));
  } else {
    (format == "json" ? render::write_json : render::write_csv)(out, tables, options.top.value_or(kAllRows));
  }
}

}  // namespace layertrace::cli
