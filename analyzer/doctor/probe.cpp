#include "analyzer/doctor/probe.h"

#include <unistd.h>

#include "analyzer/capture/capture.h"
#include "analyzer/doctor/interruption.h"
#include "analyzer/launch/launch.h"
#include "analyzer/model/environment.h"
#include "analyzer/model/error.h"
#include "analyzer/report/report.h"
#include "analyzer/symbols/symbolizer.h"

namespace layertrace::doctor {
namespace {

namespace fs = std::filesystem;

Variables clean_slate() {
  Variables variables{{kCudaToolVariable, ""}, {kNvtxToolVariable, ""}};
  for (const auto& [name, value] : settings_in_environment()) variables[name] = "";
  return variables;
}

fs::path temporary_place() {
  for (const std::string& place : {variable("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    if (access(place.c_str(), W_OK | X_OK) == 0) return place;
  }
  return ".";
}

void read_capture(const fs::path& directory, Trial& trial) try {
  if (!capture::holds_capture(directory)) return;
  capture::Capture source(std::span(&directory, 1));
  if (source.processes().empty()) return;
  symbols::Symbolizer symbolizer(source, {});
  trial.tables = report::build_report(source, symbolizer, {}, [](std::string_view /*stage*/, double /*fraction*/) {});
  trial.process = source.processes().front();
} catch (const Error& error) {
  trial.errors.emplace_back(error.what());
}

}  // namespace

Variables settings_in_environment() {
  Variables settings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (text.starts_with("LAYERTRACE_") && equals < text.size() - 1)
      settings.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return settings;
}

std::vector<std::string> Trial::all(std::string_view key) const {
  std::vector<std::string> values;
  for (const std::string& line : output) {
    if (line.starts_with(fmt::format("{} ", key))) values.push_back(line.substr(key.size() + 1));
  }
  return values;
}

std::string Trial::last(std::string_view key) const {
  const std::vector<std::string> values = all(key);
  return values.empty() ? "" : values.back();
}

std::string Trial::account() const {
  const std::string how = failure.empty() ? "ran" : failure;
  return errors.empty() ? how : fmt::format("{}, saying \"{}\"", how, errors.front());
}

double Trial::memory(std::string_view space, std::string_view column) const {
  const std::vector<Table::Row> found = table_named(tables, "memory").where("space", space);
  return found.empty() ? 0 : found.front()[column].number();
}

Trial Probe::run_alone(const char* task, std::chrono::nanoseconds patience) const {
  Variables variables = clean_slate();
  variables["LAYERTRACE_DISABLE"] = "1";  // the user's own LD_PRELOAD may name the shim
  return {run_child({program_, task}, variables, patience)};
}

Trial Probe::record(const char* task, const Conditions& conditions) const {
  const fs::path place = conditions.place.empty() ? temporary_place() : conditions.place;
  const DeferredInterruption until_removed;
  std::string capture = place / ".layertrace-XXXXXX";
  if (mkdtemp(capture.data()) == nullptr)
    return {{fmt::format("had nowhere to record to ({}: {})", place.string(), describe_errno(errno))}};
  Variables variables = clean_slate();
  for (const auto& [name, value] : conditions.variables) variables[name] = value;
  variables["LAYERTRACE_OUTPUT"] = capture;
  for (const auto& [name, value] : launch::variables_to_preload(shim_)) variables[name] = value;
  Trial trial{run_child({program_, task}, variables, conditions.patience)};
  read_capture(capture, trial);
  std::error_code ignored;
  fs::remove_all(capture, ignored);
  return trial;
}

}  // namespace layertrace::doctor
