#include "analyzer/diff/run.h"

#include <algorithm>

namespace layertrace::diff {

bool is_imported(const Run& run) {
  return std::ranges::any_of(run.rows("processes"),
                             [](const Table::Row& process) { return process["imported"].flag(); });
}

bool has_files(const Run& run) {
  return !is_imported(run) && run.summary()["left_out"].text().find("files") == std::string_view::npos;
}

bool was_growth_judged_by_step(const Run& run) {
  return std::ranges::any_of(run.rows("leak_checks"),
                             [](const Table::Row& check) { return !check["basis"].is_null(); }) &&
         !run.rows("steps").empty();
}

bool was_scanned(const Run& run) {
  return std::ranges::any_of(run.rows("leak_checks"), [](const Table::Row& check) { return check["scanned"].flag(); });
}

}  // namespace layertrace::diff
