// The probe uses the GPU twice: alone, and then under the shim. So a fault of the driver's is not taken for ours.

#include <cstring>
#include <sstream>

#include "analyzer/doctor/checks.h"
#include "analyzer/doctor/probe.h"
#include "analyzer/doctor/probe/known.h"

namespace layertrace::doctor {
namespace {

namespace fs = std::filesystem;
using enum Verdict;

// Of cuda.h.
constexpr std::string_view kOutOfMemory = "2";
constexpr std::string_view kStubLibrary = "34";
constexpr std::string_view kNoDevice = "100";

constexpr const char* kAnotherCupti = "Try another CUPTI with --cupti. `--cupti off` records the host alone.";

/// NVIDIA's files have their versions in their own names.
std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real.string();
}

std::string what_went_wrong(const Trial& trial) {
  const std::string call = trial.last("call");
  if (const std::string error = trial.last("error"); !error.empty()) return fmt::format("{} gave {}", call, error);
  return fmt::format("{}a small program {}", call.empty() ? "" : fmt::format("in {}, ", call), trial.account());
}

Check without_driver(const std::string& complaint) {
  std::error_code error;
  const bool has_gpu = fs::exists("/dev/nvidiactl", error) || fs::exists("/proc/driver/nvidia", error);
  const bool is_absent = complaint.starts_with("libcuda.so.1: cannot open shared object file");
  if (is_absent && !has_gpu) {
    return {"driver", kNote, "There is no NVIDIA driver (libcuda.so.1). Programs on the CPU need none.",
            "If a container should have a GPU, start it with `--gpus all`."};
  }
  return {"driver", kProblem, fmt::format("NVIDIA's driver cannot be loaded: {}.", complaint),
          "Install its libraries, or put their folder in LD_LIBRARY_PATH. A container needs `--gpus all`."};
}

Check driver_failure(const Trial& alone) {
  const std::string result = alone.last("result");
  std::string remedy = "See whether nvidia-smi works. If the driver is only slow to start, raise --timeout.";
  if (!result.empty()) remedy = "See whether nvidia-smi works, and whether another program has the GPU to itself.";
  if (result == kOutOfMemory)
    remedy = "Free some of the first GPU's memory, or choose another with CUDA_VISIBLE_DEVICES.";
  if (result == kStubLibrary) remedy = "That is the toolkit's stub. Take its folder out of LD_LIBRARY_PATH.";
  if (result == kNoDevice) remedy = "It sees no GPU. Check CUDA_VISIBLE_DEVICES, and a container's `--gpus`.";
  return {"cuda", kProblem, fmt::format("CUDA fails even without the shim: {}.", what_went_wrong(alone)), remedy};
}

void describe_hardware(const Trial& alone, Checks& checks) {
  if (const std::string version = alone.last("cuda"); !version.empty()) {
    constexpr const char* kOldest = "11.8";
    const std::string message = fmt::format("The driver, {}, is for CUDA {}", real_path(alone.last("driver")), version);
    checks.push_back(strverscmp(version.c_str(), kOldest) >= 0
                         ? Check{"driver", kOk, message + "."}
                         : Check{"driver", kWarning, fmt::format("{}, and the shim for {} or later.", message, kOldest),
                                 "Update the driver."});
  }
  int index = 0;
  for (const std::string& device : alone.all("device")) {
    std::istringstream fields(device);
    std::string capability;
    std::string name;
    double bytes = 0;
    std::getline(fields >> capability >> bytes >> std::ws, name);
    checks.push_back({"device", kOk,
                      fmt::format("GPU {}: {}, compute capability {}, {}.", index++, name, capability,
                                  humanize(bytes, Unit::kBytes))});
  }
}

Check check_cupti(const Trial& traced, const Process& process, bool is_chosen) {
  if (!process.recorded.gpu) {
    const std::string obstacle =
        process.gpu.obstacle.empty() ? "the driver did not load the shim." : process.gpu.obstacle;
    Check check = with_remedy_split({"cupti", kProblem, "There are no GPU times: " + obstacle,
                                     "The driver must honour CUDA_INJECTION64_PATH. Update it."});
    if (!is_chosen && process.gpu.initialized)
      check.remedy +=
          " A program that brings its own CUPTI, as PyTorch's wheels do, will use that: try it with --cupti.";
    return check;
  }
  const std::string path = traced.last("cupti");
  const std::string version = traced.last("cupti_version");
  return {"cupti", kOk,
          fmt::format("CUPTI starts with this driver: {}, API version {}.",
                      path.empty() ? "its path is unknown" : real_path(path), version.empty() ? "unknown" : version)};
}

Check check_records(const Trial& traced) {
  const auto timed = [&](const char* table, const char* column, auto is_wanted) {
    for (const Table::Row& row : traced.rows(table)) {
      if (is_wanted(row[column]) && row["total_ns"].number() > 0) return row.human("total_ns");
    }
    return std::string();
  };
  constexpr double kBytes = kProbeDeviceBytes;
  const std::string kernel = timed("kernels", "name", [](const Cell& name) { return name.text() == PROBE_KERNEL; });
  const std::string copy = timed("copies", "total_bytes", [](const Cell& bytes) { return bytes.number() >= kBytes; });
  std::vector<std::string> faults;
  if (kernel.empty()) faults.emplace_back("The kernel has no GPU time.");
  if (copy.empty()) faults.emplace_back("The copy has no GPU time.");
  if (traced.memory("device", "allocated_bytes") < kBytes || traced.memory("device", "frees") == 0)
    faults.emplace_back("The allocation or its free is missing.");
  for (const Table::Row& row : traced.rows("diagnostics")) {
    if (row["severity"].text() == "error" || row["code"].text() == "gpu_tracing_stopped")
      faults.emplace_back(row["message"].text());
  }
  if (!faults.empty())
    return {"self_check", kProblem, fmt::format("The self-check failed. {}", fmt::join(faults, " ")), kAnotherCupti};
  return {"self_check", kOk,
          fmt::format("GPU 0 ran a kernel in {} and a copy in {}. Both were recorded, and so was an allocation.",
                      kernel, copy)};
}

}  // namespace

Checks check_gpu(const Probe& probe, const Request& request) {
  const Trial alone = probe.run_alone("gpu", request.patience);
  if (const std::string complaint = alone.last("absent"); !complaint.empty()) return {without_driver(complaint)};
  Checks checks;
  describe_hardware(alone, checks);
  if (!alone.failure.empty()) {
    checks.push_back(driver_failure(alone));
    checks.push_back({"cupti", kUnknown, "CUPTI cannot be tried until CUDA works."});
    return checks;
  }

  const Trial traced =
      probe.record("gpu", {.variables = {{"LAYERTRACE_CUPTI", request.cupti}}, .patience = request.patience});
  if (!traced.failure.empty() || !traced.process) {
    checks.push_back({"self_check", kProblem,
                      fmt::format("CUDA works alone, but not under the shim: {}.", what_went_wrong(traced)),
                      kAnotherCupti});
    return checks;
  }
  checks.push_back(check_cupti(traced, *traced.process, !request.cupti.empty()));
  if (traced.process->recorded.gpu) checks.push_back(check_records(traced));
  return checks;
}

}  // namespace layertrace::doctor
