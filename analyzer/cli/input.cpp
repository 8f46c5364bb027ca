#include "analyzer/cli/input.h"

#include <charconv>
#include <cmath>
#include <map>

#include "analyzer/import/inputs.h"
#include "analyzer/model/error.h"
#include "analyzer/report/names_file.h"
#include "analyzer/report/suppressions.h"

namespace layertrace::cli {
namespace {

/// A number, perhaps a prefix, and perhaps the unit: 989T, 3.35TB/s, 50GiB/s.
std::optional<double> parse_rate(std::string_view option, std::string_view text, std::string_view unit) {
  if (text.empty()) return {};
  const std::map<std::string_view, double> prefixes{{"", 1},        {"k", 1e3},     {"M", 1e6},
                                                    {"G", 1e9},     {"T", 1e12},    {"P", 1e15},
                                                    {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  std::string_view prefix(rest, text.end());
  if (prefix.starts_with(' ')) prefix.remove_prefix(1);
  for (const std::string_view ending : {std::string_view("/s"), std::string_view("S"), unit}) {
    if (prefix.ends_with(ending)) prefix.remove_suffix(ending.size());
  }
  const auto factor = prefixes.find(prefix);
  // No machine is this slow, so the prefix was forgotten.
  constexpr double kLeast = 1e6;
  if (error != std::errc() || factor == prefixes.end() || !(number * factor->second >= kLeast) ||
      !std::isfinite(number * factor->second)) {
    throw Error("{} needs a rate with its prefix, such as 900G{}/s or 1.5T{}/s; got '{}'", option, unit, unit, text);
  }
  return number * factor->second;
}

}  // namespace

Nanos parse_time(std::string_view option, std::string_view text, std::string_view needs) {
  const std::map<std::string_view, double> units{{"ns", 1},  {"us", 1e3},   {"ms", 1e6},
                                                 {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  std::string_view suffix(rest, text.end());
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);
  // A bare number could be seconds, or nanoseconds copied from a table.
  const auto unit = units.find(suffix.empty() && number == 0 ? "ns" : suffix);
  if (error != std::errc() || unit == units.end() || !(number >= 0)) {
    throw Error("{} needs {} with its unit, such as 1.5s or 200ms; got '{}'", option, needs, text);
  }
  return static_cast<Nanos>(std::min(number * unit->second, 9e18));
}

report::Scope scope_of(const ReportOptions& options) {
  constexpr std::string_view kMoment = "a time since the capture began,";
  Window window;
  if (!options.from.empty()) window.from = parse_time("--from", options.from, kMoment);
  if (!options.to.empty()) window.to = parse_time("--to", options.to, kMoment);
  if (window.from > window.to) throw Error("--from {} is after --to {}", options.from, options.to);
  report::Scope scope{window, options.process, !options.no_inference, options.step_at};
  scope.peaks = {{parse_rate("--peak-flops", options.peak_flops, "FLOP"),
                  parse_rate("--peak-bandwidth", options.peak_bandwidth, "B")},
                 {parse_rate("--cpu-peak-flops", options.cpu_peak_flops, "FLOP"),
                  parse_rate("--cpu-peak-bandwidth", options.cpu_peak_bandwidth, "B")}};
  if (!options.names.empty()) report::read_names_file(options.names, scope);
  for (const std::filesystem::path& path : options.suppressions)
    report::read_suppressions_file(path, scope.suppressions);
  return scope;
}

OpenInput::OpenInput(const Paths& captures, const ReportOptions& options)
    : source_(imports::open_inputs(captures, bar_.callback())), symbolizer_(*source_, options.symbols) {}

Tables OpenInput::report(const report::Scope& scope) {
  Tables tables = report::build_report(*source_, symbolizer_, scope, bar_.callback());
  bar_.clear();
  return tables;
}

void OpenInput::read(const std::function<void(Source&, symbols::Symbolizer&, const Progress&)>& reader) {
  reader(*source_, symbolizer_, bar_.callback());
  bar_.clear();
}

}  // namespace layertrace::cli
