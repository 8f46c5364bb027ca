#include "harness.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "analyzer/diff/diff_tables.h"
#include "analyzer/import/inputs.h"
#include "analyzer/model/error.h"
#include "analyzer/render/kernel_name.h"
#include "analyzer/render/views.h"
#include "analyzer/report/report.h"
#include "analyzer/symbols/symbolizer.h"

namespace layertrace::fuzz {
namespace {

namespace fs = std::filesystem;

struct ScratchDirectory {
  ScratchDirectory() {
    if (mkdtemp(path.data()) == nullptr) std::abort();
  }
  ~ScratchDirectory() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path = fs::temp_directory_path() / "layertrace-fuzz-XXXXXX";
};

void ignore(std::string_view /*stage*/, double /*fraction*/) {}

void show(const Tables& tables, std::initializer_list<render::View*> views, std::size_t choice) {
  std::ostringstream out;
  render::Page page(out, {.is_screen = choice % 2 == 0, .unicode = choice % 2 == 0, .width = 40 + choice % 101});
  for (render::View* view : views) view(page, tables, {.shows_retained = true});
  if (out.view().find('\x1b') != std::string_view::npos)
    throw std::logic_error("a name reached the terminal unescaped");

  constexpr std::size_t kRows = 3;
  std::vector<const Table*> filled;
  for (const Table& table : tables) {
    if (!table.rows.empty()) filled.push_back(&table);
  }
  std::array{render::write_json, render::write_csv, render::write_markdown}[choice % 3](out, filled, kRows);
}

/// `choice` picks the options, since trying all of them on each input would be too slow.
void report(const fs::path& path, std::size_t choice) {
  const std::unique_ptr<Source> source = imports::open_inputs(std::span(&path, 1), ignore);
  symbols::Symbolizer symbolizer(*source, {});
  report::Scope scope;
  if (const Nanos end = source->processes().back().end; choice % 7 == 0) scope.window = {end / 3, end - end / 5};

  report::StepSampler sampler;
  const bool compares = choice % 5 == 0;
  diff::Run run{path,
                report::build_report(*source, symbolizer, scope, ignore, compares ? sampler.guest() : report::Guest())};
  using namespace render;
  show(run.tables,
       {show_first_screen, show_layers, show_leaks, show_files, show_kernels, show_startup, show_steps, show_operators,
        show_collectives, show_all_findings, show_memory, show_cpu},
       choice);
  if (!compares) return;
  run.samples = sampler.take();
  const diff::Comparison comparison(run, run);
  show(diff::make_tables(comparison, diff::conclude(comparison, short_kernel_name)), {show_diff}, choice);
}

}  // namespace

std::string scratch_file(std::string_view name, std::string_view bytes) {
  static const ScratchDirectory directory;
  static fs::path last;
  if (!last.empty()) fs::remove(last);
  last = fs::path(directory.path) / name;
  std::ofstream(last, std::ios::binary) << bytes;
  return last;
}

void report_on(std::string_view name, std::string_view bytes) {
  try {
    report(scratch_file(name, bytes), std::hash<std::string_view>()(bytes));
  } catch (const Error&) {
    return;  // a refusal is a right answer
  }
}

}  // namespace layertrace::fuzz
