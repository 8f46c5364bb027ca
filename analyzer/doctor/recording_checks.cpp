// Whether the shim works on this machine, with and without its extras.

#include <sys/utsname.h>

#include <cstring>

#include "analyzer/doctor/checks.h"
#include "analyzer/doctor/probe.h"
#include "analyzer/doctor/probe/known.h"
#include "analyzer/model/environment.h"

namespace layertrace::doctor {
namespace {

using enum Verdict;

constexpr const char* kOldestGlibc = "2.17";

Check check_glibc(const Probe* probe) {
  if (probe == nullptr)
    return {"glibc", kUnknown, "The system's glibc was not examined, since that takes the shim's probe."};
  const Trial trial = probe->run_alone("glibc");
  const std::string version = trial.last("glibc");
  const std::string remedy = fmt::format("Record in an image that has glibc {} or later.", kOldestGlibc);
  if (version.empty())
    return {"glibc", kProblem, fmt::format("A small program for glibc {}.", trial.account()), remedy};
  if (strverscmp(version.c_str(), kOldestGlibc) < 0)
    return {"glibc", kProblem, fmt::format("glibc {} is too old for the shim.", version), remedy};
  return {"glibc", kOk, fmt::format("glibc {}.", version)};
}

Check check_calls(const Probe& probe) {
  const Trial trial = probe.record("calls", {});
  const std::string shim = probe.shim().string();
  std::string remedy = "Install a Layertrace that was built for this system.";
  if (!variable("LD_PRELOAD").empty()) remedy = "Try with LD_PRELOAD unset. If that is no better: " + remedy;
  if (!trial.failure.empty() || !trial.process)
    return {"shim", kProblem,
            fmt::format("{} does not record here: under it, a small program {}.", shim, trial.account()), remedy};

  std::vector<std::string_view> missed;
  if (trial.memory("host", "live_bytes") < kProbeBlocks * kProbeBlockBytes) missed.emplace_back("heap");
  if (trial.memory("mapped", "live_bytes") < double{kProbeMappedBytes}) missed.emplace_back("mappings");
  const auto is_its_read = [](const Table::Row& row) {
    return row["read_bytes"].number() == static_cast<double>(kProbeReadBytes);
  };
  if (std::ranges::none_of(trial.rows("files"), is_its_read)) missed.emplace_back("reads");
  if (!missed.empty())
    return {"shim", kProblem, fmt::format("{} loads, but missed a small program's {}.", shim, fmt::join(missed, ", ")),
            remedy};
  return {"shim", kOk, fmt::format("{} recorded a small program's heap, mappings and reads.", shim)};
}

Check check_leak_scan(const Probe& probe) {
  const Trial trial = probe.record("leak", {{{"LAYERTRACE_LEAK_CHECK", "1"}}});
  const char* remedy = "Record without it: growth is found all the same.";
  if (!trial.failure.empty() || !trial.process || trial.rows("leak_scans").empty())
    return {"leak_check", kWarning, fmt::format("--leak-check fails: a small program {}.", trial.account()), remedy};
  const Table::Row scan = trial.rows("leak_scans").front();
  if (!scan["scanned"].flag())
    return with_remedy_split(
        {"leak_check", kWarning,
         fmt::format("--leak-check gave no verdict on a program with threads: {}.", scan["reason"].text()), remedy});
  if (scan["lost_blocks"].number() == 0)
    return {"leak_check", kWarning, "--leak-check ran, but did not find a planted leak.", remedy};
  return {"leak_check", kOk, "--leak-check found a planted leak in a program with threads."};
}

Check check_cpu_samples(const Probe& probe) {
  const Trial trial = probe.record("compute", {{{"LAYERTRACE_CPU_RATE", "1000"}}});
  const char* remedy = "Record without it, or outside the sandbox.";
  if (!trial.failure.empty() || !trial.process || trial.rows("cpu_sampling").empty())
    return {"cpu", kWarning, fmt::format("--cpu fails: a small program {}.", trial.account()), remedy};
  for (const Table::Row& refusal : table_named(trial.tables, "diagnostics").where("code", "cpu_not_sampled")) {
    const std::string message(refusal["message"].text());
    return with_remedy_split({"cpu", kWarning,
                              "--cpu takes no samples" + message.substr(std::min(message.find(": "), message.size())),
                              remedy});
  }
  const Table::Row sampling = trial.rows("cpu_sampling").front();
  if (sampling["samples"].number() == 0)
    return {"cpu", kWarning, "--cpu is allowed, but the kernel gave no samples.", remedy};
  if (sampling["with_kernel"].flag()) return {"cpu", kOk, "--cpu took samples, and may see time in the kernel."};
  return {"cpu", kWarning, "--cpu took samples, but leaves out time in the kernel.",
          "Run `sysctl kernel.perf_event_paranoid=1`, or record with CAP_PERFMON."};
}

/// Those that change what the shim does.
Variables shim_settings() {
  Variables settings = settings_in_environment();
  for (const char* name : {"OUTPUT", "APPEND", "QUIET", "SYMBOLS", "INPUT_LIMITS", "SORT_BYTES", "DISABLE"})
    settings.erase(fmt::format("LAYERTRACE_{}", name));
  return settings;
}

Check check_settings(const Probe* probe, const Variables& settings) {
  std::vector<std::string> listed;
  for (const auto& [name, value] : settings) listed.push_back(fmt::format("{}={}", name, value));
  const Trial trial = probe == nullptr ? Trial() : probe->record("calls", {settings});
  for (std::string_view complaint : trial.errors) {
    constexpr std::string_view kPrefix = "layertrace: ";
    if (!complaint.starts_with(kPrefix)) continue;
    complaint.remove_prefix(kPrefix.size());
    return with_remedy_split({"settings", kProblem, fmt::format("The shim {}", complaint), "Correct it, or unset it."});
  }
  return {"settings", kNote, fmt::format("A recording from here takes these: {}.", fmt::join(listed, ", "))};
}

}  // namespace

Checks check_machine(const Probe* probe) {
  utsname system{};
  uname(&system);
  return {{"kernel", kNote, fmt::format("{} {} on {}.", system.sysname, system.release, system.machine)},
          check_glibc(probe)};
}

Checks check_shim(const Probe& probe) {
  const Check calls = check_calls(probe);
  if (calls.verdict != kOk) return {calls};
  return {calls, check_leak_scan(probe), check_cpu_samples(probe)};
}

Checks check_variables(const Probe* probe) {
  Checks checks;
  if (const Variables settings = shim_settings(); !settings.empty()) checks.push_back(check_settings(probe, settings));
  if (const std::string off = variable("LAYERTRACE_DISABLE"); !off.empty() && off != "0") {
    checks.push_back({"disabled", kWarning, "LAYERTRACE_DISABLE is set, so the bare preload records nothing.",
                      "Unset it, or use `layertrace record`, which does."});
  }
  for (const auto& [name, loss] : {std::pair{kCudaToolVariable, "GPU times"}, {kNvtxToolVariable, "NVTX ranges"}}) {
    const std::string tool = variable(name);
    std::error_code error;
    if (tool.empty() || (probe != nullptr && std::filesystem::equivalent(tool, probe->shim(), error))) continue;
    checks.push_back({"other_tool", kProblem,
                      fmt::format("{} go to another tool, {}. The other checks are made without it.", loss, tool),
                      fmt::format("Unset {}, or leave the profiler that sets it.", name)});
  }
  return checks;
}

}  // namespace layertrace::doctor
