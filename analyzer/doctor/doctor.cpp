#include "analyzer/doctor/doctor.h"

#include <unistd.h>

#include "analyzer/doctor/checks.h"
#include "analyzer/doctor/probe.h"
#include "analyzer/launch/launch.h"
#include "analyzer/model/error.h"

namespace layertrace::doctor {
namespace {

struct Row {
  const char* subject;
  Check check;
};

/// Adds to `checks` if it is missing.
std::optional<Probe> find_probe(Checks& checks) {
  std::filesystem::path shim;
  try {
    shim = launch::find_shim();
  } catch (const Error& error) {
    checks.push_back({"shim", Verdict::kProblem, fmt::format("This layertrace only reads captures: {}.", error.what()),
                      "To record, install the whole package, or build without --analyzer-only."});
    return {};
  }
  const std::filesystem::path program = shim.parent_path() / "layertrace-probe";
  if (access(program.c_str(), X_OK) == 0) return Probe(program, shim);
  checks.push_back({"shim", Verdict::kUnknown,
                    fmt::format("{} is there, but was not tried: {} is missing.", shim.string(), program.string()),
                    "Install the whole package, or run tools/build."});
  return {};
}

Table table_of(const std::vector<Row>& rows) {
  static constexpr std::array kVerdicts{"ok", "note", "warning", "problem", "unknown"};
  return make_table<Row>("checks", "Each thing that the doctor looked at.", rows,
                         {{"subject", Unit::kText, "machine, recording, output, gpu or program.",
                           [](const Row& row) { return row.subject; }},
                          {"check", Unit::kText, "Its name.", [](const Row& row) { return row.check.name; }},
                          {"verdict", Unit::kText, "ok, note, warning, problem or unknown.",
                           [](const Row& row) { return kVerdicts.at(static_cast<std::size_t>(row.check.verdict)); }},
                          {"message", Unit::kText, "What was found.", [](const Row& row) { return row.check.message; }},
                          {"remedy", Unit::kText, "What to do, if anything.",
                           [](const Row& row) { return null_if_empty(row.check.remedy); }}});
}

}  // namespace

Check with_remedy_split(Check check) {
  if (const std::size_t stop = check.message.find(". "); stop != std::string::npos) {
    check.remedy = check.message.substr(stop + 2);
    check.message.resize(stop + 1);
  }
  return check;
}

Table examine(const Request& request) {
  const Checks program = request.program ? check_program(*request.program) : Checks();  // first, since it may throw
  std::vector<Row> rows;
  const auto add = [&](const char* subject, const Checks& checks) {
    for (const Check& check : checks) rows.push_back({subject, check});
  };

  Checks recording;
  const std::optional<Probe> found = find_probe(recording);
  add("machine", check_machine(found ? &*found : nullptr));
  if (found) recording = check_shim(*found);
  add("recording", recording);
  const Probe* probe = found && recording.front().verdict == Verdict::kOk ? &*found : nullptr;
  add("recording", check_variables(probe));
  add("output", check_output(probe, request.output));
  add("gpu", probe != nullptr
                 ? check_gpu(*probe, request)
                 : Checks{{"driver", Verdict::kUnknown, "Not examined, since that takes a trial of the shim."}});
  add("program", program);
  return table_of(rows);
}

}  // namespace layertrace::doctor
