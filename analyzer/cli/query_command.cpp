#include <algorithm>
#include <iostream>
#include <iterator>

#include "analyzer/cli/input.h"
#include "analyzer/cli/output.h"
#include "analyzer/model/error.h"
#include "analyzer/query/query.h"
#include "analyzer/render/printable.h"
#include "analyzer/render/result_view.h"
#include "analyzer/report/text_file.h"

namespace layertrace::cli {
namespace {

std::string sql_of(const std::filesystem::path& argument) {
  if (argument == "-") {
    constexpr std::size_t kLargest = 1U << 20U;
    std::string bytes(kLargest, '\0');
    if (std::cin.read(bytes.data(), kLargest)) throw Error("the SQL on standard input is larger than 1 MiB");
    bytes.resize(std::cin.gcount());
    return report::decode_text(bytes, "standard input");
  }
  std::error_code ignored;
  if (!std::filesystem::exists(argument, ignored)) return argument.string();
  throw Error("the last argument must be the SQL, but {} is a path; to read SQL from a file, end with - < FILE",
              argument.string());
}

/// The line, or the part of it around the place, and a caret.
void point_at(std::string_view sql, std::size_t offset) {
  constexpr std::size_t kContext = 45;
  const std::size_t newline = sql.substr(0, offset).rfind('\n');
  const std::size_t line_start = newline == std::string_view::npos ? 0 : newline + 1;
  const std::size_t line_end = std::min(sql.find('\n', offset), sql.size());
  std::size_t start = offset - std::min(offset - line_start, kContext);
  std::size_t end = std::min(line_end, start + 2 * kContext);
  const auto is_within_character = [&](std::size_t at) { return at < sql.size() && (sql[at] & 0xC0) == 0x80; };
  while (start < offset && is_within_character(start)) ++start;
  while (is_within_character(end)) ++end;

  const bool has_lines = sql.find('\n') != std::string_view::npos;
  const std::string before =
      (has_lines ? fmt::format("line {}: ", std::ranges::count(sql.substr(0, offset), '\n') + 1) : "") +
      (start == line_start ? "" : "...") + render::printable(sql.substr(start, offset - start));
  std::cerr << fmt::format("  {}{}{}\n  {}^\n", before, render::printable(sql.substr(offset, end - offset)),
                           end == line_end ? "" : "...", std::string(render::width_of(before), ' '));
}

void answer(const std::string& sql, const ReportOptions& options) {
  const std::string format = format_of(options);
  if (format == "html") throw Error("a query has no HTML format; --format takes text, json, csv or markdown");
  const report::Scope scope = scope_of(options);
  check_output(options);

  std::optional<OpenInput> input;  // outlasts the query, which reads its names and stacks
  query::Query query(sql);
  if (!options.captures.empty()) input.emplace(options.captures, options);
  if (query.reads_captures()) {
    if (!input) throw Error("this query needs a capture: layertrace query CAPTURE... 'SELECT ...'");
    input->read([&](Source& source, symbols::Symbolizer& symbolizer, const Progress& progress) {
      query.load(source, symbolizer, scope, progress);
    });
    warn_if_incomplete(query.report());
  }
  query.start();
  const bool shows_all = format == "json" || format == "csv" || query.has_limit();
  const std::size_t top = options.top.value_or(shows_all ? kAllRows : kReadableRows);
  write_output(options, [&](std::ostream& out, render::Page& page) {
    render::write_result(out, page, {query.columns(), [&](std::vector<Cell>& row) { return query.next(row); }}, format,
                         top);
  });
}

}  // namespace

void run_query(const ReportOptions& options) {
  ReportOptions of_captures = options;
  of_captures.captures.pop_back();
  try {
    answer(sql_of(options.captures.back()), of_captures);
  } catch (const query::SqlError& error) {
    say(error.what());
    if (error.offset) point_at(error.sql, *error.offset);
    throw Error("{}", error.advice);
  }
}

}  // namespace layertrace::cli
