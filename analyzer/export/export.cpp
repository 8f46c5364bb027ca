#include "analyzer/export/export.h"

#include <fmt/format.h>

#include "analyzer/export/destination.h"
#include "analyzer/export/parquet.h"
#include "analyzer/export/profile.h"
#include "analyzer/export/timeline.h"

namespace layertrace::exports {
namespace {

Destination::Shape shape_of(const Request& request) {
  using enum Destination::Shape;
  if (request.format == Format::kParquet) return request.append ? kSharedFolder : kFolder;
  if (request.format == Format::kSqlite) return kFile;
  std::error_code error;
  const bool names_folder = !request.output.has_filename() || std::filesystem::is_directory(request.output, error);
  return request.format == Format::kChrome && names_folder ? kFolder : kStream;
}

void export_profile(const Request& request, const Input& input, const Destination& destination, Outcome& outcome) {
  const Profile profile = make_profile(request, input, outcome.report);
  outcome.notes = profile.notes;
  if (profile.samples.empty()) outcome.notes.emplace_back("the profile has no samples");
  (request.format == Format::kPprof ? write_pprof : write_folded)(profile, destination, input.progress);
}

void note_skipping(const std::vector<const Process*>& processes, Outcome& outcome) {
  std::optional<Nanos> start;
  for (const Process* process : processes) {
    if (process->stretch.began == Edge::kSkipped) start = std::max(start.value_or(0), process->start);
  }
  if (!start) return;
  outcome.notes.push_back(fmt::format(
      "the events before {:.3f} s were not read: older blocks are in no counter, steps have no index, and "
      "an older range is missing from layers' paths, or takes its contents with it. --lead-in all reads them",
      static_cast<double>(*start) / 1e9));
}

void export_timeline(const Request& request, const Input& input, const Destination& destination, Outcome& outcome) {
  input.source.skip_to(input.scope.window, request.lead_in);
  Survey survey(input, Survey::Extent::kLayers);
  note_skipping(survey.processes(), outcome);
  const bool is_chrome = request.format == Format::kChrome;
  write_timeline(survey, *(is_chrome ? make_chrome_writer : make_perfetto_writer)(destination, survey));
  if (is_chrome && !destination.is_folder() && survey.processes().size() > 1) {
    outcome.notes.emplace_back(
        "several processes share this file, which suits a viewer. To analyse them apart, as Holistic Trace Analysis "
        "and layertrace do, end -o with a slash");
  }
  outcome.report = survey.take_report();
}

void export_tables(const Request& request, const Input& input, const Destination& destination, Outcome& outcome) {
  Survey survey(input, Survey::Extent::kWholeReport);
  const auto make = request.format == Format::kSqlite ? make_sqlite_writer : make_parquet_writer;
  write_tables(survey, !request.without_events, *make(destination, survey));
  outcome.report = survey.take_report();
}

}  // namespace

void check(const Request& request) {
  if (request.format == Format::kParquet) load_parquet_module();
  Destination::check(request.output, shape_of(request));
}

Outcome run(const Request& request, const Input& input) {
  Destination destination(request.output, shape_of(request));
  Outcome outcome;
  switch (request.format) {
    case Format::kPerfetto:
    case Format::kChrome: export_timeline(request, input, destination, outcome); break;
    case Format::kPprof:
    case Format::kFolded: export_profile(request, input, destination, outcome); break;
    case Format::kSqlite:
    case Format::kParquet: export_tables(request, input, destination, outcome); break;
  }
  outcome.bytes = destination.commit();
  return outcome;
}

}  // namespace layertrace::exports
